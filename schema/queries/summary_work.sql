-- Everything that ran on a GPU, in time order. SQLite merges the four keys and sorts nothing.
SELECT start_ns, end_ns, ifnull(gpu, -1) AS gpu, ifnull(short_name, '') AS kernel FROM kernels
UNION ALL
SELECT start_ns, end_ns, ifnull(gpu, -1), NULL FROM memcpys
UNION ALL
SELECT start_ns, end_ns, ifnull(gpu, -1), NULL FROM memsets
UNION ALL
SELECT start_ns, end_ns, ifnull(gpu, -1), NULL FROM graph_launches
ORDER BY start_ns
