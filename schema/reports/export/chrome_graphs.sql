-- A graph that was recorded whole, as one kernel.
SELECT process_id, ifnull(gpu, -1), stream, start_ns, end_ns, correlation_id, launch_ns, thread_id,
       'span', 'kernel', printf('CUDA graph %d', graph_id),
       gpu AS device, context, stream, graph_id AS "graph id"
FROM chosen_graph_launches
