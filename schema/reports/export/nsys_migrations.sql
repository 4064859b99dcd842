-- CUPTI_ACTIVITY_KIND_MEMCPY again: a migration is a copy with no context, stream or call.
SELECT start_ns - :base AS start, end_ns - :base AS "end",
       coalesce(dst_gpu, src_gpu, -1) AS deviceId,
       0 AS contextId, 0 AS streamId, 0 AS correlationId, globalPid, bytes,
       CASE kind WHEN 'H2D' THEN 11 WHEN 'D2H' THEN 12 WHEN 'D2D' THEN 13 ELSE 0 END AS copyKind,
       7 AS srcKind, 7 AS dstKind,
       CASE kind WHEN 'D2D' THEN src_gpu END AS srcDeviceId,
       CASE kind WHEN 'D2D' THEN dst_gpu END AS dstDeviceId,
       CASE cause WHEN 'user' THEN 1 WHEN 'coherence' THEN 2 WHEN 'prefetch' THEN 3
                  WHEN 'eviction' THEN 4 WHEN 'access_counters' THEN 5 ELSE 0
       END AS migrationCause,
       address AS virtualAddress
FROM chosen_um_migrations CROSS JOIN nsys_owners USING (process_id)
