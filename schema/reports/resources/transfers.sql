-- Copies from each source to each destination. The rate is that of a copy while it runs.
SELECT source, destination, sum(copies) AS copies,
       CAST(total(bytes) AS INTEGER) AS bytes,
       CAST(total(total_ns) AS INTEGER) AS total_ns,
       CAST(total(bytes) * 1e9 / total(total_ns) AS INTEGER) AS bytes_per_s,
       CAST(total(bytes * (host_memory = 'pageable')) AS INTEGER) AS pageable_bytes
FROM copy_routes
GROUP BY source, destination
ORDER BY 4 DESC, source, destination
