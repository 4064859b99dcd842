-- CUPTI_ACTIVITY_KIND_GRAPH_TRACE
SELECT start_ns - :base AS start, end_ns - :base AS "end", ifnull(gpu, -1) AS deviceId,
       context AS contextId, 0 AS greenContextId, stream AS streamId,
       first_id + correlation_id AS correlationId, globalPid,
       ifnull(graph_id, 0) AS graphId, ifnull(graph_id, 0) AS graphExecId
FROM chosen_graph_launches CROSS JOIN nsys_owners USING (process_id)
