-- GPU time by job, user, container and process; `kind` says which.
--   busy_ns    Where processes together claim more than a second of a GPU, they share it pro rata.
--   shared_ns  The part of that in seconds when another process, chosen or not, also used the GPU.
--   held_ns    How long any of the owner's processes held each GPU, summed over the GPUs.
WITH crowded AS (
    SELECT second_ns, gpu, min(1, 1e9 / total(busy_ns)) AS scale
    FROM gpu_usage
    WHERE second_ns > :since - 1000000000 AND second_ns < :until
    GROUP BY second_ns, gpu
    HAVING count(*) > 1
),
used AS (
    SELECT process_id, gpu, total(busy_ns * inside * ifnull(scale, 1)) AS busy_ns,
           total(busy_ns * inside * scale) AS shared_ns
    FROM usage_seconds LEFT JOIN crowded USING (second_ns, gpu)
    GROUP BY process_id, gpu
),
owned AS (
    SELECT kind, CASE kind WHEN 'job' THEN job WHEN 'user' THEN uid WHEN 'container' THEN container
                           ELSE hold.process_id END AS owner,
           hold.process_id, hold.gpu, host, busy_ns, shared_ns,
           max(started_ns, :since) AS from_ns, as_of_ns AS to_ns
    FROM gpu_holds AS hold
    JOIN process_lives USING (process_id)
    LEFT JOIN used ON used.process_id = hold.process_id AND used.gpu IS hold.gpu
    CROSS JOIN (SELECT 'job' AS kind UNION ALL SELECT 'user'
                UNION ALL SELECT 'container' UNION ALL SELECT 'process')
),
overlapped AS (
    SELECT *, max(to_ns) OVER (PARTITION BY kind, owner, gpu ORDER BY from_ns, process_id
                               ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS counted_ns
    FROM owned
),
summed AS (
    SELECT kind, owner, CASE WHEN min(host) = max(host) THEN host END AS host,
           count(DISTINCT process_id) AS processes, count(DISTINCT gpu) AS gpus,
           CAST(round(total(busy_ns)) AS INTEGER) AS busy_ns,
           CAST(round(total(shared_ns)) AS INTEGER) AS shared_ns,
           CAST(total(max(0, to_ns - max(from_ns, ifnull(counted_ns, 0)))) AS INTEGER) AS held_ns
    FROM overlapped
    GROUP BY kind, owner
)
SELECT *, min(1.0, 1.0 * busy_ns / held_ns) AS busy_share FROM summed
