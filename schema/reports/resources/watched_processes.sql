-- The processes whose silence means something, because they are being traced. Work before watched_ns
-- could have been missed: tracing had not begun, or records were lost.
WITH changes AS (
    SELECT process_id, time_ns, level NOT IN ('off', 'standby') AS traced,
           lag(level NOT IN ('off', 'standby'), 1, false)
               OVER (PARTITION BY process_id ORDER BY time_ns) AS was_traced
    FROM level_changes
    WHERE time_ns <= :until
),
switches AS (
    SELECT process_id, max(time_ns) AS switched_ns, traced
    FROM changes WHERE traced != was_traced
    GROUP BY process_id
),
blind AS (
    SELECT process_id, max(end_ns) AS lost_ns FROM losses
    WHERE cause != 'cut' AND start_ns <= :until
    GROUP BY process_id
)
SELECT process_lives.*, max(switched_ns, ifnull(lost_ns, 0)) AS watched_ns
FROM process_lives JOIN switches USING (process_id) LEFT JOIN blind USING (process_id)
WHERE traced
