SELECT uid, count(DISTINCT job) AS jobs, count(DISTINCT host) AS hosts,
       count(DISTINCT gpu_uuid) AS gpus, CAST(sum(held_ns) AS DOUBLE) / 3600e9 AS gpu_hours,
       CAST(sum(busy_ns) AS DOUBLE) / CAST(sum(held_ns) AS DOUBLE) AS busy_share,
       sum(kernels) AS kernels
FROM tenancies
GROUP BY uid
ORDER BY gpu_hours DESC, uid
LIMIT :limit
