-- A process holds a GPU from its first busy second to its last. The sums are DECIMAL, because the
-- nanoseconds of 10,000 GPUs pass 64 bits in eleven days.
tenancies AS (
    SELECT job, uid, host, process_key, gpu_uuid, sum(kernels) AS kernels,
           min(second_ns) AS first_at_ns, max(second_ns) + 1000000000 AS last_at_ns,
           CAST(sum(busy_ns) AS DECIMAL(38, 0)) AS busy_ns,
           CAST(max(second_ns) + 1000000000 - min(second_ns) AS DECIMAL(38, 0)) AS held_ns
    FROM gpu_usage
    WHERE "date" BETWEEN :first_date AND :last_date AND :chosen_job
      AND second_ns > :since - 1000000000 AND second_ns < :until
    GROUP BY job, uid, host, process_key, gpu_uuid
)
