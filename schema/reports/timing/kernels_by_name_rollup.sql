-- GPU time by kernel, from the rollups. Each minute that the window touches counts in full.
SELECT sum(calls) AS calls,
       CAST(total(total_ns) AS INTEGER) AS total_ns,
       total(total_ns) / max(total(total(total_ns)) OVER (), 1) AS share,
       CAST(total(total_ns) / sum(calls) AS INTEGER) AS mean_ns,
       NULL AS median_ns,
       NULL AS p99_ns,
       substr(name, max(instr(name, short_name), 1)) AS kernel,
       name
FROM chosen_kernel_stats
GROUP BY name
ORDER BY 2 DESC, name
LIMIT :limit
