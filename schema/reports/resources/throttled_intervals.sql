-- When each GPU was throttled, longest first. A sample stands for the second that follows it.
-- Filters on processes choose the GPUs that those hold.
WITH interval_limits AS (
    SELECT 1500000000 AS adjacent_ns -- samples further apart have another between them
),
marked AS (
    SELECT *, ifnull(time_ns - lag(time_ns) OVER (PARTITION BY gpu ORDER BY time_ns) > adjacent_ns,
                     true) AS begins
    FROM throttled_samples CROSS JOIN interval_limits
    WHERE (SELECT count(*) FROM chosen_processes) = (SELECT count(*) FROM processes)
       OR (SELECT count(*) FROM chosen_gpus) < (SELECT count(*) FROM gpus)
       OR gpu IN (SELECT gpu FROM gpu_holds)
),
numbered AS (
    SELECT *, sum(begins) OVER (PARTITION BY gpu ORDER BY time_ns) AS run FROM marked
)
SELECT gpu, min(time_ns) AS from_at_ns,
       min(max(time_ns) + 1000000000, :until) - min(time_ns) AS duration_ns,
       min(sm_mhz) AS lowest_mhz,
       substr(CASE WHEN max(throttle_bits & 4) THEN ',sw_power_cap' ELSE '' END
           || CASE WHEN max(throttle_bits & 8) THEN ',hw_slowdown' ELSE '' END
           || CASE WHEN max(throttle_bits & 32) THEN ',sw_thermal' ELSE '' END
           || CASE WHEN max(throttle_bits & 64) THEN ',hw_thermal' ELSE '' END
           || CASE WHEN max(throttle_bits & 128) THEN ',hw_power_brake' ELSE '' END, 2) AS reasons
FROM numbered
GROUP BY gpu, run
ORDER BY duration_ns DESC, from_at_ns, gpu
LIMIT :limit
