SELECT job, rank, host, pid, state, stopped_at_ns, shipped_at_ns, unfinished
FROM job_states
WHERE job_state = 'stalled'
ORDER BY job, place
LIMIT :limit
