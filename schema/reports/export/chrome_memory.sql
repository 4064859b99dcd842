-- Allocations, and releases as negative sizes. PyTorch's device type is 0 for the host.
SELECT process_id, NULL, NULL, time_ns, time_ns, NULL, NULL, NULL,
       'instant', 'cpu_instant_event', '[memory]',
       gpu NOT NULL AND memory != 'pinned' AS "Device Type", ifnull(gpu, -1) AS "Device Id",
       address AS Addr, CASE WHEN is_release THEN -bytes ELSE bytes END AS Bytes, memory, site
FROM export_memory_events
