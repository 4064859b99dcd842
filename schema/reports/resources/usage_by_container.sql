-- GPU time by container.
SELECT ifnull(owner, '(none)') AS container, processes, gpus, busy_ns, shared_ns, held_ns, busy_share
FROM usage_by_owner
WHERE kind = 'container'
ORDER BY busy_ns DESC, owner
LIMIT :limit
