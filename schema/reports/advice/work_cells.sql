-- Each process's useful work on its GPUs, in short cells. What a pageable copy takes beyond a pinned
-- one is not useful. Where records were lost, the GPU is taken to have been busy.
WITH useful AS (
    SELECT process_id, from_ns, to_ns, launch_ns, thread_id FROM chosen_kernels
    UNION ALL SELECT process_id, from_ns, ideal_to_ns, launch_ns, thread_id FROM ideal_copies
    UNION ALL SELECT process_id, from_ns, to_ns, launch_ns, thread_id FROM chosen_memsets
    UNION ALL SELECT process_id, from_ns, to_ns, launch_ns, thread_id FROM chosen_graph_launches
    UNION ALL SELECT process_id, from_ns, to_ns, NULL, NULL FROM chosen_losses
    WHERE cause != 'cut'
      AND ifnull(category, 'kernel') IN ('kernel', 'memcpy', 'memset', 'graph_launch')
)
SELECT process_id, min(from_ns) AS first_ns, max(to_ns) AS last_ns,
       total(to_ns - from_ns) AS busy_ns,
       count(*) AS pieces,
       total(from_ns - launch_ns < (SELECT prompt_ns FROM advice_limits)) AS prompt_pieces,
       min(launch_ns) AS first_launch_ns,
       max(launch_ns) AS last_launch_ns,
       min(thread_id) AS thread_id
FROM useful
GROUP BY from_ns / (SELECT cell_ns FROM advice_limits), process_id
