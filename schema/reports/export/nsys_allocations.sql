-- CUDA_GPU_MEMORY_USAGE_EVENTS
SELECT time_ns - :base AS start, globalPid, ifnull(gpu, -1) AS deviceId, 0 AS contextId, address,
       0 AS pc, bytes, (SELECT id FROM export_memories WHERE word = memory) AS memKind,
       is_release AS memoryOperationType
FROM export_memory_events CROSS JOIN nsys_owners USING (process_id)
