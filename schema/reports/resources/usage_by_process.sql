-- GPU time by process.
SELECT pid, command, gpus, busy_ns, shared_ns, held_ns, busy_share
FROM usage_by_owner JOIN chosen_processes ON process_id = owner
WHERE kind = 'process'
ORDER BY busy_ns DESC, owner
LIMIT :limit
