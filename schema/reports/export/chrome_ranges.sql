-- NVTX ranges and marks. An open range lasts until its process ends, or else to the newest record.
SELECT process_id, NULL, thread_id, start_ns,
       ifnull(end_ns, max(start_ns, ifnull(ended_ns, :last))), NULL, NULL, NULL,
       CASE kind WHEN 'push' THEN 'span' WHEN 'mark' THEN 'instant' ELSE 'loose' END,
       'user_annotation', name,
       domain, CASE WHEN end_ns IS NULL THEN CAST('true' AS BLOB) END AS open
FROM export_ranges CROSS JOIN processes USING (process_id)
