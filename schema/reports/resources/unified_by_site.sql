-- Faults and migrations by the code that allocated the memory, over all processes.
SELECT site, count(DISTINCT nullif(allocation, 0)) AS buffers,
       sum(cpu_faults) AS cpu_faults, sum(gpu_faults) AS gpu_faults,
       CAST(total(moved_bytes * (what IN ('H2D', 'D2D'))) AS INTEGER) AS in_bytes,
       CAST(total(moved_bytes * (what = 'D2H')) AS INTEGER) AS out_bytes,
       sum(what = 'thrashing') AS thrashes
FROM um_touches
GROUP BY site
ORDER BY total(moved_bytes) DESC, count(*) DESC, site
LIMIT :limit
