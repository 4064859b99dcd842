-- Everything that ran on a GPU, as compute, a collective or a copy.
SELECT process_id, gpu, from_ns, to_ns,
       CASE WHEN short_name GLOB 'nccl*' THEN 'collective' ELSE 'compute' END AS part
FROM chosen_kernels
UNION ALL
SELECT process_id, gpu, from_ns, to_ns, 'compute' FROM chosen_graph_launches
UNION ALL
SELECT process_id, gpu, from_ns, to_ns, 'copy' FROM chosen_memcpys
WHERE :gpu IN (-1, gpu) -- not the copies that a peer ran
UNION ALL
SELECT process_id, gpu, from_ns, to_ns, 'copy' FROM chosen_memsets
