SELECT job, rank, host, pid, state, stopped_at_ns, ahead_ns, ranks, not_shipped, not_shipped_host,
       unfinished
FROM job_states
WHERE job_state = 'stalled' AND place = 1
ORDER BY ranks DESC, job
LIMIT :limit
