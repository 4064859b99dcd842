SELECT job, host, gpu, rank, slower_share, lost_ns, peers, gpu_uuid, gpu_name, worst_kernel
FROM slow_gpus
ORDER BY slower_share DESC, job, gpu_uuid
LIMIT :limit
