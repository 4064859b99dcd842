-- The chosen processes that ran in the window, and how many they are.
SELECT process_id, host, pid, command, job, rank, state,
       (SELECT level FROM level_changes l WHERE l.process_id = p.process_id AND time_ns <= :until
        ORDER BY time_ns DESC LIMIT 1) AS level,
       ended_ns - started_ns AS ran_ns, count(*) OVER () AS processes
FROM chosen_processes p
WHERE started_ns <= :until AND (ended_ns IS NULL OR ended_ns >= :since)
ORDER BY process_id
LIMIT :limit
