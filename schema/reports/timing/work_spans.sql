-- Everything that ran on a GPU, whatever it was.
SELECT process_id, gpu, start_ns, from_ns, to_ns, inside_ns, launch_ns, thread_id
FROM chosen_kernels
UNION ALL
SELECT process_id, gpu, start_ns, from_ns, to_ns, inside_ns, launch_ns, thread_id
FROM chosen_graph_launches
UNION ALL
SELECT process_id, gpu, start_ns, from_ns, to_ns, inside_ns, launch_ns, thread_id
FROM chosen_memcpys WHERE :gpu IN (-1, gpu) -- not the copies that a peer ran
UNION ALL
SELECT process_id, gpu, start_ns, from_ns, to_ns, inside_ns, launch_ns, thread_id
FROM chosen_memsets
