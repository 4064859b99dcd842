-- The traced processes that had stopped making progress when last seen, or when they were killed.
--   gpu     a launch is pending, and nothing finishes
--   stream  a launch has long been pending, while other work finishes
--   host    it has worked before, and launches nothing now
WITH pending AS (
    SELECT process_id, count(*) AS launches, min(launch_ns) AS oldest_ns
    FROM chosen_recent_launches
    WHERE launch_ns <= :until
    GROUP BY process_id
),
progress AS (
    SELECT process_id, max(second_ns) + 1000000000 AS worked_ns
    FROM gpu_usage
    WHERE second_ns < :until
      AND second_ns > (SELECT min(started_ns) FROM watched_processes WHERE state != 'exited')
                      - 1000000000
    GROUP BY process_id
),
quiet AS (
    SELECT *, max(watched_ns, ifnull(worked_ns, 0), ifnull(oldest_ns, 0)) AS quiet_from_ns
    FROM watched_processes
    LEFT JOIN pending USING (process_id)
    LEFT JOIN progress USING (process_id)
    WHERE state != 'exited'
),
judged AS (
    SELECT *, CASE WHEN launches AND as_of_ns - quiet_from_ns >= stuck_ns THEN 'gpu'
                   WHEN as_of_ns - oldest_ns >= quiet_ns THEN 'stream'
                   WHEN worked_ns AND as_of_ns - quiet_from_ns >= quiet_ns THEN 'host'
              END AS stuck_on
    FROM quiet CROSS JOIN quiet_limits
)
SELECT process_id, pid, job, rank, command, state, stuck_on, as_of_ns,
       CASE stuck_on WHEN 'stream' THEN oldest_ns ELSE quiet_from_ns END AS since_ns
FROM judged
WHERE stuck_on NOT NULL
