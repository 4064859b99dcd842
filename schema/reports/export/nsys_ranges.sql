-- NVTX_EVENTS. A domain is numbered by its name's place in StringIds.
SELECT start_ns - :base AS start, CASE WHEN kind != 'mark' THEN end_ns - :base END AS "end",
       CASE kind WHEN 'mark' THEN 34 WHEN 'push' THEN 59 ELSE 60 END AS eventType,
       name AS text, globalPid | (thread_id & 0xffffff) AS globalTid, name AS textId,
       ifnull(domain, 0) AS domainId
FROM export_ranges CROSS JOIN nsys_owners USING (process_id)
