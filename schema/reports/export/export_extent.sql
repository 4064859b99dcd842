-- When the first chosen record starts (NULL with none), when the first call does, and when the
-- newest record of the database ends.
WITH firsts AS (
    SELECT (SELECT start_ns FROM chosen_api_calls ORDER BY start_ns) AS ns, true AS is_call
    UNION ALL SELECT (SELECT start_ns FROM chosen_kernels ORDER BY start_ns), false
    UNION ALL SELECT (SELECT start_ns FROM chosen_memcpys ORDER BY start_ns), false
    UNION ALL SELECT (SELECT start_ns FROM chosen_memsets ORDER BY start_ns), false
    UNION ALL SELECT (SELECT start_ns FROM chosen_graph_launches ORDER BY start_ns), false
    UNION ALL SELECT (SELECT start_ns FROM chosen_um_faults ORDER BY start_ns), false
    UNION ALL SELECT (SELECT start_ns FROM chosen_um_migrations ORDER BY start_ns), false
    UNION ALL SELECT (SELECT start_ns FROM chosen_um_events ORDER BY start_ns), false
    UNION ALL SELECT (SELECT start_ns FROM export_ranges ORDER BY start_ns), false
    UNION ALL SELECT (SELECT time_ns FROM export_memory_events WHERE NOT is_release), false
)
SELECT min(ns) AS first_ns,
       min(ns) FILTER (WHERE is_call) AS first_call_ns,
       (SELECT max(newest_ns) FROM coverage
        WHERE category IN (SELECT category FROM record_counts)) AS last_ns,
       (SELECT count(*) FROM chosen_processes) AS processes,
       (SELECT min(started_ns) FROM chosen_processes) AS started_ns
FROM firsts
