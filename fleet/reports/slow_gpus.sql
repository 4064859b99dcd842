-- Each compute kernel on each GPU, less its longest call, so that one hiccup counts for nothing.
gpu_kernels AS (
    SELECT job, gpu_name, host, gpu, gpu_uuid, name, short_name, min(rank) AS rank,
           sum(calls) AS calls, sum(total_ns) - max(max_ns) AS total_ns,
           count(*) OVER (PARTITION BY job, gpu_name, name) AS kernel_gpus,
           count(*) OVER (PARTITION BY job, gpu_uuid) AS gpu_kernels
    FROM kernel_stats
    WHERE "date" BETWEEN :first_date AND :last_date AND :chosen_job AND job IS NOT NULL
      AND minute_ns > :since - 60000000000 AND minute_ns < :until
      AND short_name NOT LIKE 'nccl%' AND gpu_uuid IS NOT NULL
    GROUP BY job, gpu_name, host, gpu, gpu_uuid, name, short_name
    HAVING sum(calls) >= 3 AND sum(total_ns) > max(max_ns)
),
-- One name may stand for kernels of many sizes, so peers must also call it equally often, to 2%,
-- after allowing for each GPU's overall pace. A rank with other work has another mix of calls; one
-- that is slower, or has shipped less, has the same.
kernel_paces AS (
    SELECT *, CAST(total_ns AS DOUBLE) / (calls - 1) AS mean_ns,
           CAST(calls AS DOUBLE) / :median(calls; kernel_gpus; job, gpu_name, name) AS pace
    FROM gpu_kernels
),
kernel_mixes AS (
    SELECT *, sum(total_ns) OVER (PARTITION BY job, gpu_uuid) AS compute_ns,
           CAST(floor(ln(pace / :median(pace; gpu_kernels; job, gpu_uuid)) / 0.04e0 + 0.5e0)
                AS BIGINT) AS mix
    FROM kernel_paces
),
kernel_peers AS (
    SELECT *, count(*) OVER (PARTITION BY job, gpu_name, name, mix) AS alike
    FROM kernel_mixes
),
kernel_losses AS (
    SELECT *, total_ns - CAST(floor(
               (calls - 1) * :median(mean_ns; alike; job, gpu_name, name, mix) + 0.5e0
           ) AS BIGINT) AS lost_ns
    FROM kernel_peers
    WHERE alike >= 2
),
worst_kernels AS (
    SELECT *, first_value(short_name) OVER (
               PARTITION BY job, gpu_uuid ORDER BY lost_ns DESC, name) AS worst_kernel
    FROM kernel_losses
),
-- A GPU is judged only if a fifth of its compute has peers.
gpu_ratios AS (
    SELECT job, gpu_name, host, gpu, gpu_uuid, worst_kernel, min(rank) AS rank,
           max(alike) - 1 AS peers, sum(lost_ns) AS lost_ns,
           CAST(sum(lost_ns) AS DOUBLE) / sum(total_ns - lost_ns) AS slower_share,
           count(*) OVER (PARTITION BY job, gpu_name) AS judged
    FROM worst_kernels
    GROUP BY job, gpu_name, host, gpu, gpu_uuid, worst_kernel
    HAVING 5 * sum(total_ns) >= max(compute_ns) AND sum(total_ns - lost_ns) > 0
),
-- Slow is 10% slower, and nine median deviations, which for normal noise is six standard ones.
slow_gpus AS (
    SELECT * FROM (
        SELECT *, :median(abs(slower_share); judged; job, gpu_name) AS noise FROM gpu_ratios
    ) AS spread
    WHERE slower_share >= 0.1e0 AND slower_share >= 9 * noise
)
