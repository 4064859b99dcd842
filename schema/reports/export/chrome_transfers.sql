-- Copies and memsets.
SELECT process_id, ifnull(gpu, -1), stream, start_ns, end_ns, correlation_id, launch_ns, thread_id,
       'span', category, name,
       gpu AS device, context, stream, bytes,
       bytes * 1.0 / max(duration_ns, 1) AS "memory bandwidth (GB/s)"
FROM (
    SELECT process_id, gpu, context, stream, start_ns, end_ns, duration_ns, correlation_id,
           launch_ns, thread_id, bytes, 'gpu_memcpy' AS category,
           printf('Memcpy %s (%s -> %s)', ifnull(direction, 'Unknown'),
                  (SELECT label FROM export_memories WHERE word = src_memory),
                  (SELECT label FROM export_memories WHERE word = dst_memory)) AS name
    FROM export_copies
    UNION ALL
    SELECT process_id, gpu, context, stream, start_ns, end_ns, duration_ns, correlation_id,
           launch_ns, thread_id, bytes, 'gpu_memset',
           printf('Memset (%s)', (SELECT label FROM export_memories WHERE word = memory))
    FROM chosen_memsets
)
