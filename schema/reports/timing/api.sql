-- Host time by CUDA call.
SELECT name,
       count(*) AS calls,
       CAST(total(inside_ns) AS INTEGER) AS total_ns,
       total(inside_ns) / max(total(total(inside_ns)) OVER (), 1) AS share,
       CAST(avg(duration_ns) AS INTEGER) AS mean_ns,
       max(duration_ns) AS max_ns,
       sum(result != 0) AS failed
FROM chosen_api_calls
GROUP BY name
ORDER BY total_ns DESC, name
LIMIT :limit
