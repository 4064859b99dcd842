-- The GPUs that each process holds: those where it has had work or memory, in the window or before.
-- worked_ns is the end of the last second with work.
WITH signs AS (
    SELECT process_id, gpu, max(second_ns) + 1000000000 AS worked_ns, 0 AS bytes
    FROM gpu_usage
    WHERE second_ns > (SELECT min(started_ns) FROM process_lives) - 1000000000 AND second_ns < :until
    GROUP BY process_id, gpu
    UNION ALL
    SELECT process_id, gpu, NULL, total(bytes * (ifnull(end_ns, as_of_ns) >= as_of_ns))
    FROM allocations CROSS JOIN process_lives USING (process_id)
    WHERE start_ns <= as_of_ns AND memory IN ('device', 'array', 'device_static')
    GROUP BY process_id, gpu
)
SELECT process_id, gpu, max(worked_ns) AS worked_ns, CAST(total(bytes) AS INTEGER) AS held_bytes
FROM signs
WHERE process_id IN (SELECT process_id FROM process_lives)
  AND (gpu IN (SELECT gpu FROM chosen_gpus)
       OR gpu IS NULL AND NOT EXISTS (SELECT gpu FROM gpus EXCEPT SELECT gpu FROM chosen_gpus))
GROUP BY process_id, gpu
