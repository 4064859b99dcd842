-- CUPTI_ACTIVITY_KIND_MEMCPY
SELECT start_ns - :base AS start, end_ns - :base AS "end", ifnull(gpu, -1) AS deviceId,
       context AS contextId, 0 AS greenContextId, stream AS streamId,
       first_id + correlation_id AS correlationId, globalPid,
       bytes,
       CASE direction WHEN 'HtoD' THEN 1 WHEN 'DtoH' THEN 2 WHEN 'HtoA' THEN 3 WHEN 'AtoH' THEN 4
                      WHEN 'AtoA' THEN 5 WHEN 'AtoD' THEN 6 WHEN 'DtoA' THEN 7 WHEN 'DtoD' THEN 8
                      WHEN 'HtoH' THEN 9 ELSE 10 * (kind = 'P2P')
       END AS copyKind,
       (SELECT id FROM export_memories WHERE word = src_memory) AS srcKind,
       (SELECT id FROM export_memories WHERE word = dst_memory) AS dstKind,
       CASE WHEN dst_gpu NOT NULL THEN src_gpu END AS srcDeviceId,
       CASE WHEN src_gpu NOT NULL THEN dst_gpu END AS dstDeviceId,
       graph_node_id AS graphNodeId, 1 AS copyCount
FROM export_copies CROSS JOIN nsys_owners USING (process_id)
