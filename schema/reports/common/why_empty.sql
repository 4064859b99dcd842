-- The first reason why the filters leave nothing to report, or NULL. :level is the least level that
-- the report needs, counting `gpu` as 1 and `calls` as 2.
WITH alive AS (
    SELECT process_id FROM chosen_processes
    WHERE started_ns <= :until AND (ended_ns IS NULL OR ended_ns >= :since)
),
levels AS (
    SELECT CASE level WHEN 'gpu' THEN 1 WHEN 'calls' THEN 2 WHEN 'full' THEN 3 ELSE 0 END AS rank
    FROM level_changes WHERE process_id IN alive AND time_ns <= :until
)
SELECT CASE
    WHEN NOT EXISTS (SELECT 1 FROM processes) THEN 'no process has been traced into this database'
    WHEN NOT EXISTS (SELECT 1 FROM chosen_processes) THEN 'no process matches the filters'
    WHEN NOT EXISTS (SELECT 1 FROM alive) THEN 'no chosen process ran in this window'
    WHEN (SELECT max(rank) FROM levels) < :level THEN
        CASE :level WHEN 1 THEN 'tracing stayed off or on standby'
                    ELSE 'this needs level calls, and tracing stayed below it' END
END AS reason
