-- Kernels. cli/export/chrome_file.h gives the columns of every query of events.
SELECT process_id, ifnull(gpu, -1), stream, start_ns, end_ns, correlation_id, launch_ns, thread_id,
       'span', 'kernel', name,
       gpu AS device, context, stream,
       registers AS "registers per thread",
       static_shared_bytes + dynamic_shared_bytes AS "shared memory",
       CAST(printf('[%d, %d, %d]', grid_x, grid_y, grid_z) AS BLOB) AS grid,
       CAST(printf('[%d, %d, %d]', block_x, block_y, block_z) AS BLOB) AS block,
       graph_id AS "graph id", graph_node_id AS "graph node id"
FROM chosen_kernels
