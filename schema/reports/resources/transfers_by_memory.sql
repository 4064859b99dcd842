-- Copies between host and GPU, pageable against pinned.
SELECT source, destination, host_memory AS memory, copies,
       CAST(bytes AS INTEGER) AS bytes,
       CAST(total_ns AS INTEGER) AS total_ns,
       CAST(bytes * 1e9 / total_ns AS INTEGER) AS bytes_per_s
FROM copy_routes
WHERE host_memory NOT NULL
ORDER BY source != 'host', length(source || destination), source, destination, memory
LIMIT :limit
