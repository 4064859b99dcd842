-- GPU time by user. `host` is NULL for one seen on several.
SELECT owner AS uid, processes, gpus, busy_ns, shared_ns, held_ns, busy_share, host
FROM usage_by_owner
WHERE kind = 'user'
ORDER BY busy_ns DESC, owner
LIMIT :limit
