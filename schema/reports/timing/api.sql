-- Host time by CUDA call.
SELECT name,
       count(*) AS calls,
       sum(inside_ns) AS total_ns,
       sum(inside_ns) / max(total(sum(inside_ns)) OVER (), 1) AS share,
       sum(duration_ns) / count(*) AS mean_ns,
       max(duration_ns) AS max_ns,
       sum(result != 0) AS failed
FROM chosen_api_calls
GROUP BY name
ORDER BY total_ns DESC, name
LIMIT :limit
