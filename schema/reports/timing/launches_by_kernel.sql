-- The mean time that a kernel spends in its launch call, queued after that call, and running. The
-- nodes of a graph share one call, which counts for none of them. A template's instances are
-- one row.
WITH launched AS (
    SELECT k.short_name, k.duration_ns,
           CASE WHEN k.graph_id IS NULL THEN c.duration_ns END AS call_ns,
           max(k.start_ns - c.end_ns, 0) AS queue_ns
    FROM chosen_kernels k
    CROSS JOIN api_calls c
        ON c.start_ns = k.launch_ns
        AND c.correlation_id = k.correlation_id AND c.process_id = k.process_id
)
SELECT short_name AS kernel,
       count(*) AS launches,
       CAST(avg(call_ns) AS INTEGER) AS call_ns,
       CAST(avg(queue_ns) AS INTEGER) AS queue_ns,
       CAST(avg(duration_ns) AS INTEGER) AS run_ns
FROM launched
GROUP BY short_name
ORDER BY launches DESC, kernel
LIMIT :limit
