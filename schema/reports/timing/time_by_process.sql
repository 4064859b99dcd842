-- How long each process had work of each kind on each GPU. Overlapping work counts once.
SELECT process_id, gpu,
       max(to_ns) - min(from_ns) AS span_ns,
       covered(from_ns, to_ns) AS busy_ns,
       covered(from_ns, to_ns) FILTER (WHERE part != 'copy') AS kernels_ns,
       covered(from_ns, to_ns) FILTER (WHERE part = 'compute') AS compute_ns,
       covered(from_ns, to_ns) FILTER (WHERE part = 'collective') AS nccl_ns
FROM work_parts
GROUP BY process_id, gpu
