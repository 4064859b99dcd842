SELECT job, uid, count(DISTINCT host) AS hosts, count(DISTINCT gpu_uuid) AS gpus,
       CAST(sum(held_ns) AS DOUBLE) / 3600e9 AS gpu_hours,
       CAST(sum(busy_ns) AS DOUBLE) / CAST(sum(held_ns) AS DOUBLE) AS busy_share,
       sum(kernels) AS kernels, min(first_at_ns) AS first_at_ns, max(last_at_ns) AS last_at_ns
FROM tenancies
GROUP BY job, uid
ORDER BY gpu_hours DESC, job, uid
LIMIT :limit
