-- How much of its NCCL time each process's compute on the same GPU does not hide.
SELECT job, pid, gpu, nccl_ns,
       collectives_ns AS exposed_ns,
       collectives_ns * 1.0 / nccl_ns AS share,
       collectives_ns * 1.0 / span_ns AS span_share,
       nccl_ns - collectives_ns AS hidden_ns
FROM time_parts
WHERE nccl_ns > 0
ORDER BY exposed_ns DESC, process_id, gpu
LIMIT :limit
