SELECT job, job_state AS state, ranks, working, silent, not_shipped, last_work_at_ns,
       job_shipped_at_ns AS shipped_at_ns
FROM job_states
WHERE place = 1
ORDER BY job_state <> 'stalled', job_state = 'ended', ranks DESC, job
LIMIT :limit
