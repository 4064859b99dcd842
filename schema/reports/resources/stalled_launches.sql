-- The oldest launches of each stalled process that were not seen to finish, by stream. `behind` is
-- how many more its stream has after it.
WITH launch_limits AS (
    SELECT 5 AS per_stream -- the stuck one may follow a few whose records it holds back
),
queued AS (
    SELECT *, row_number() OVER (PARTITION BY process_id, stream ORDER BY launch_ns, correlation_id)
                  AS place,
           count(*) OVER (PARTITION BY process_id, stream) AS length
    FROM chosen_recent_launches JOIN stalled_processes USING (process_id)
    WHERE launch_ns <= :until
)
SELECT pid, stream, thread_id AS thread, as_of_ns - launch_ns AS age_ns, length - place AS behind, name
FROM queued CROSS JOIN launch_limits
WHERE place <= per_stream
ORDER BY since_ns, process_id, launch_ns, correlation_id
LIMIT :limit
