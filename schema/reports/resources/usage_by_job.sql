-- GPU time by job.
SELECT ifnull(owner, '(none)') AS job, processes, gpus, busy_ns, shared_ns, held_ns, busy_share
FROM usage_by_owner
WHERE kind = 'job'
ORDER BY busy_ns DESC, owner
LIMIT :limit
