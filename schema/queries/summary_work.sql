-- The GPU work that started from ?1 to ?2, in time order. SQLite merges the four keys and sorts
-- nothing. Kernels come last, because the last arm's rows pass through the fewest merges.
SELECT start_ns, end_ns, ifnull(gpu, -1) FROM graph_launches WHERE start_ns BETWEEN ?1 AND ?2
UNION ALL
SELECT start_ns, end_ns, ifnull(gpu, -1) FROM memsets WHERE start_ns BETWEEN ?1 AND ?2
UNION ALL
SELECT start_ns, end_ns, ifnull(gpu, -1) FROM memcpys WHERE start_ns BETWEEN ?1 AND ?2
UNION ALL
SELECT start_ns, end_ns, ifnull(gpu, -1) FROM kernels WHERE start_ns BETWEEN ?1 AND ?2
ORDER BY start_ns
