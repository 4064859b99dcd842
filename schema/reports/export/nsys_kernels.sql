-- CUPTI_ACTIVITY_KIND_KERNEL
SELECT start_ns - :base AS start, end_ns - :base AS "end", ifnull(gpu, -1) AS deviceId,
       context AS contextId, 0 AS greenContextId, stream AS streamId,
       first_id + correlation_id AS correlationId, globalPid,
       name AS demangledName, short_name AS shortName, mangled_name AS mangledName,
       0 AS launchType, registers AS registersPerThread,
       grid_x AS gridX, grid_y AS gridY, grid_z AS gridZ,
       block_x AS blockX, block_y AS blockY, block_z AS blockZ,
       static_shared_bytes AS staticSharedMemory, dynamic_shared_bytes AS dynamicSharedMemory,
       0 AS localMemoryPerThread, 0 AS localMemoryTotal, 0 AS gridId, graph_node_id AS graphNodeId
FROM chosen_kernels CROSS JOIN nsys_owners USING (process_id)
