-- The head of the trace ends after each GPU's first second, and after every second in which
-- processes shared a GPU. The tail starts early enough to hold the work that ends last on each GPU.
WITH spans AS (
    SELECT min(second_ns) AS first_ns, max(second_ns) AS last_ns FROM gpu_usage GROUP BY gpu
), head AS (
    SELECT first_ns AS second_ns FROM spans
    UNION ALL
    SELECT second_ns FROM gpu_usage GROUP BY second_ns, gpu HAVING count(*) > 1
)
SELECT (SELECT max(second_ns) FROM head) + 1000000000 AS head_end_ns,
       (SELECT min(last_ns) FROM spans) - max(max_duration_ns) AS tail_start_ns
FROM coverage
WHERE category IN ('kernel', 'memcpy', 'memset', 'graph_launch')
