-- No rank is named if all of them stopped before the window.
SELECT job, CASE WHEN last_work_at_ns IS NOT NULL THEN rank END AS rank,
       CASE WHEN last_work_at_ns IS NOT NULL THEN host END AS host,
       CASE WHEN last_work_at_ns IS NOT NULL THEN pid END AS pid,
       state, stopped_at_ns, ahead_ns, ranks, not_shipped, not_shipped_host, unfinished
FROM job_states
WHERE job_state = 'stalled' AND place = 1
ORDER BY ranks DESC, job
LIMIT :limit
