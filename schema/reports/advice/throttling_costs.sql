-- What each process would gain at the highest clock that its model of GPU has shown, if its speed
-- follows the clock. In each second its slowest GPU counts.
WITH slowed AS (
    SELECT gpu, time_ns / 1000000000 * 1000000000 AS second_ns, min(sm_mhz) AS sm_mhz
    FROM throttled_samples
    GROUP BY 1, 2
),
best AS (
    SELECT gpu, max(max(sm_mhz)) OVER (PARTITION BY name) AS best_mhz
    FROM gpu_samples JOIN gpus USING (gpu)
    WHERE (SELECT count(*) FROM slowed) > 0
    GROUP BY gpu
),
slowed_seconds AS (
    SELECT process_id, min(sm_mhz) AS sm_mhz, max(best_mhz) AS best_mhz,
           max(used.busy_ns * inside) AS busy_ns,
           max(used.busy_ns * inside * (1 - 1.0 * sm_mhz / best_mhz)) AS lost_ns
    FROM slowed
    CROSS JOIN usage_seconds AS used USING (second_ns, gpu)
    JOIN best USING (gpu)
    JOIN active_periods AS span USING (process_id)
    WHERE second_ns + 1000000000 > span.first_ns
    GROUP BY process_id, second_ns
)
SELECT process_id, total(busy_ns) AS slowed_ns, min(sm_mhz) AS lowest_mhz,
       max(best_mhz) AS best_mhz, total(lost_ns) AS lost_ns
FROM slowed_seconds
GROUP BY process_id
