-- Each GPU, with its newest sample if that is recent. :gpu is -1 for all.
WITH newest AS (
    SELECT *, max(time_ns) FROM gpu_samples WHERE time_ns BETWEEN :now - :span AND :now GROUP BY gpu
)
SELECT gpu, gpu_percent || '%' AS use, memory_used_bytes AS memory_bytes,
       gpus.memory_bytes AS of_bytes, (power_mw / 1000) || ' W' AS power,
       temperature_c || ' C' AS temp, nullif(throttle_reasons, 'idle') AS throttled, name
FROM gpus LEFT JOIN newest USING (gpu)
WHERE :gpu IN (-1, gpu)
ORDER BY gpu
