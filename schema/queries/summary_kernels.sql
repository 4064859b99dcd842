-- The kernels that took the most time, and their share of all kernels' time.
SELECT short_name AS "top kernels",
       sum(calls) AS calls,
       CAST(total(total_ns) AS INTEGER) AS total_ns,
       total(total_ns) / max(sum(total(total_ns)) OVER (), 1) AS share
FROM kernel_stats
GROUP BY short_name
ORDER BY 3 DESC, 1
LIMIT 5
