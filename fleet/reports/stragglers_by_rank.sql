-- If its longer compute explains under half of the wait, a rank's GPU sat idle for the rest.
SELECT late.job, late.rank, late.host, late.gpu,
       CASE WHEN 2 * more_compute_ns < wait_ns THEN 'late host'
            WHEN slow.gpu_uuid IS NOT NULL THEN 'slow GPU'
            ELSE 'more compute' END AS cause,
       wait_ns, wait_share, nccl_ns, peers_nccl_ns, late.peers
FROM late_ranks AS late
LEFT JOIN slow_gpus AS slow ON slow.job = late.job AND slow.gpu_uuid = late.gpu_uuid
ORDER BY wait_share DESC, 1, 2, 3, 4
LIMIT :limit
