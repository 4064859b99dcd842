-- The processes that run or have just ended, those in trouble first. Rates are over the :span
-- before :settled, since later seconds are still arriving.
WITH top_limits AS (
    SELECT 300000000000 AS memory_ns, 10000000000 AS stuck_ns, 60000000000 AS stuck_stream_ns
),
used AS (
    SELECT process_id, group_concat(DISTINCT gpu) AS gpus, max(:gpu IN (-1, gpu)) AS on_gpu,
           max(second_ns) + 1000000000 AS worked_ns,
           total(busy_ns * counts) AS busy_ns, total(kernels * counts) AS kernel_count
    FROM (SELECT *, second_ns >= :settled - :span AND second_ns < :settled
                    AND :gpu IN (-1, ifnull(gpu, -1)) AS counts
          FROM gpu_usage WHERE second_ns > :now - (SELECT memory_ns FROM top_limits))
    GROUP BY process_id
),
shown AS (
    SELECT *,
           (SELECT min(launch_ns) FROM recent_launches r WHERE r.process_id = p.process_id)
               AS pending_ns,
           (SELECT level FROM level_changes c WHERE c.process_id = p.process_id
            ORDER BY time_ns DESC) AS level,
           EXISTS (SELECT 1 FROM losses l
                   WHERE l.process_id = p.process_id AND cause != 'filtered'
                     AND end_ns >= :settled - :span) AS losing
    FROM chosen_processes p LEFT JOIN used USING (process_id)
    WHERE state = 'running' OR ended_ns >= :settled - :span
),
judged AS (
    SELECT *, ifnull(state = 'running' AND (
                  :now - max(pending_ns, ifnull(worked_ns, 0)) >= stuck_ns
                  OR :now - pending_ns >= stuck_stream_ns), false) AS stalled
    FROM shown CROSS JOIN top_limits
)
SELECT pid, uid, gpus AS gpu, ifnull(busy_ns, 0.0) / :span AS busy_share,
       CAST(ifnull(kernel_count, 0) * 1e9 / :span AS INTEGER) AS "kernels/s",
       CASE WHEN state != 'running' THEN state
            WHEN stalled AND losing THEN 'stalled,losing'
            WHEN stalled THEN 'stalled'
            WHEN losing THEN 'losing'
            WHEN level IN ('off', 'standby') THEN level
            ELSE state END AS state,
       job || ifnull('/' || rank, '') AS job, command
FROM judged
WHERE :gpu = -1 OR ifnull(on_gpu, stalled)
ORDER BY stalled DESC, losing DESC, busy_share DESC, process_id
