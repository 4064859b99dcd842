-- The chosen processes, those that ran in the window first. Outside readers tell processes apart
-- by pid alone, so one whose pid is taken or unknown gets a number that Linux never gives out and
-- that fits in 24 bits.
WITH lives AS (
    SELECT *, started_ns <= :until AND ifnull(ended_ns >= :since, true) AS alive
    FROM chosen_processes
)
SELECT process_id, host, pid, ifnull(command, 'unknown') AS command, job, rank, ended_ns, alive,
       row_number() OVER (ORDER BY alive DESC, process_id) - 1 AS ordinal,
       CASE WHEN pid BETWEEN 1 AND 4194304
                 AND row_number() OVER (PARTITION BY pid ORDER BY alive DESC, process_id) = 1
            THEN pid ELSE 5000000 + process_id % 10000000
       END AS shown_pid
FROM lives
