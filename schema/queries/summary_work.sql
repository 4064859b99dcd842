-- When each piece of GPU work ran, in time order. SQLite merges the four keys and sorts nothing.
-- Kernels come last, because the last arm's rows pass through the fewest merges.
SELECT start_ns, end_ns, ifnull(gpu, -1) AS gpu FROM graph_launches
UNION ALL
SELECT start_ns, end_ns, ifnull(gpu, -1) FROM memsets
UNION ALL
SELECT start_ns, end_ns, ifnull(gpu, -1) FROM memcpys
UNION ALL
SELECT start_ns, end_ns, ifnull(gpu, -1) FROM kernels
ORDER BY start_ns
