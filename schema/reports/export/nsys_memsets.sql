-- CUPTI_ACTIVITY_KIND_MEMSET
SELECT start_ns - :base AS start, end_ns - :base AS "end", ifnull(gpu, -1) AS deviceId,
       context AS contextId, 0 AS greenContextId, stream AS streamId,
       first_id + correlation_id AS correlationId, globalPid,
       value, bytes, graph_node_id AS graphNodeId,
       (SELECT id FROM export_memories WHERE word = memory) AS memKind
FROM chosen_memsets CROSS JOIN nsys_owners USING (process_id)
