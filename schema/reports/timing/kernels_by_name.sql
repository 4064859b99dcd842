-- GPU time by kernel. `kernel` is the name without its return type and namespace.
SELECT count(*) AS calls,
       CAST(total(inside_ns) AS INTEGER) AS total_ns,
       total(inside_ns) / max(total(total(inside_ns)) OVER (), 1) AS share,
       CAST(avg(duration_ns) AS INTEGER) AS mean_ns,
       CAST(round(median(duration_ns)) AS INTEGER) AS median_ns,
       CAST(round(percentile(duration_ns, 99)) AS INTEGER) AS p99_ns,
       substr(name, max(instr(name, short_name), 1)) AS kernel,
       name
FROM chosen_kernels
GROUP BY name
ORDER BY total_ns DESC, name
LIMIT :limit
