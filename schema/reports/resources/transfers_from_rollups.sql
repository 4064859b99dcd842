-- Bytes from each source to each destination. The rollups know no counts, times or peers.
WITH sent AS (
    SELECT 'gpu ' || ifnull(gpu, '?') AS device,
           total(h2d_bytes * inside) AS h2d, total(d2h_bytes * inside) AS d2h,
           total(d2d_bytes * inside) AS d2d, total(p2p_bytes * inside) AS p2p,
           total(h2h_bytes * inside) AS h2h
    FROM usage_seconds
    GROUP BY gpu
),
legs AS (
    SELECT 'host' AS source, device AS destination, h2d AS bytes FROM sent
    UNION ALL SELECT device, 'host', d2h FROM sent
    UNION ALL SELECT device, device, d2d FROM sent
    UNION ALL SELECT device, 'peer', p2p FROM sent
    UNION ALL SELECT 'host', 'host', total(h2h) FROM sent
)
SELECT source, destination, NULL AS copies, CAST(bytes AS INTEGER) AS bytes,
       NULL AS total_ns, NULL AS bytes_per_s, NULL AS pageable_bytes
FROM legs
WHERE bytes > 0
ORDER BY 4 DESC, source, destination
