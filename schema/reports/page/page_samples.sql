-- NVML's readings from :first to :last, in steps of :step. A reading stands for the second before it.
-- Idling and clocks that were set on purpose are not throttling.
SELECT gpu, min(time_ns) - 1000000000 - :base AS from_ns, max(time_ns) - :base AS to_ns,
       avg(sm_mhz) AS sm_mhz, avg(power_mw) AS power_mw, max(temperature_c) AS temperature_c,
       max(memory_used_bytes) AS memory_used_bytes,
       group_concat(DISTINCT CASE WHEN throttle_bits & (4 | 8 | 32 | 64 | 128)
                                  THEN throttle_reasons END) AS throttled
FROM chosen_gpu_samples
WHERE time_ns > :first AND time_ns - 1000000000 < :last AND gpu IN (SELECT gpu FROM page_gpus)
GROUP BY gpu, (time_ns - :first) / :step
