-- Copies by source, destination and the host's kind of memory. One astride the window's edge gives
-- the same part of its bytes as of its time.
WITH routes AS (
    SELECT kind, src_gpu, dst_gpu,
           CASE WHEN kind = 'H2D' THEN src_memory WHEN kind = 'D2H' THEN dst_memory END AS host_memory,
           count(*) AS copies, total(inside_ns) AS total_ns,
           total(bytes * ifnull(1.0 * inside_ns / duration_ns, 1)) AS bytes
    FROM chosen_memcpys
    GROUP BY 1, 2, 3, 4
)
SELECT CASE WHEN kind IN ('H2D', 'H2H') THEN 'host' ELSE 'gpu ' || ifnull(src_gpu, '?') END AS source,
       CASE WHEN kind IN ('D2H', 'H2H') THEN 'host' ELSE 'gpu ' || ifnull(dst_gpu, '?') END
           AS destination,
       host_memory, copies, total_ns, bytes
FROM routes
