-- The rollups of each kernel from the minute :first on. Two readings give what ran between them.
SELECT name, short_name, minute_ns, sum(calls) AS calls, total(total_ns) AS total_ns
FROM chosen_kernel_stats
WHERE minute_ns >= :first AND :gpu IN (-1, gpu)
GROUP BY name, minute_ns
ORDER BY name, minute_ns
