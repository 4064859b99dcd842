-- Everything that ran on a GPU, in time order. SQLite merges the four keys and sorts nothing.
-- Kernels come last, because the last arm's rows pass through the fewest merges.
SELECT start_ns, end_ns, ifnull(gpu, -1) AS gpu, NULL AS kernel FROM graph_launches
UNION ALL
SELECT start_ns, end_ns, ifnull(gpu, -1), NULL FROM memsets
UNION ALL
SELECT start_ns, end_ns, ifnull(gpu, -1), NULL FROM memcpys
UNION ALL
SELECT start_ns, end_ns, ifnull(gpu, -1), short_name FROM kernels
ORDER BY start_ns
