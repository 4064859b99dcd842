-- For each process, thread and range name: its ranges, and the work that was launched in them.
-- Work in the window may come from a range that closed before it. An open range lasts as long as
-- its process has been seen to.
WITH ranges AS (
    SELECT process_id, thread_id, start_ns,
           coalesce(end_ns, ended_ns, (
               SELECT max(newest_ns) FROM coverage
               WHERE category IN (SELECT category FROM record_counts)
           )) AS end_ns,
           ifnull(domain || ': ', '') || ifnull(name, '') AS name
    FROM nvtx_ranges CROSS JOIN chosen_processes USING (process_id)
    WHERE kind != 'mark' AND start_ns <= :until
),
events AS (
    SELECT *, CASE WHEN end_ns >= :since THEN min(end_ns, :until) - max(start_ns, :since) END AS ns
    FROM ranges
    UNION ALL
    SELECT process_id, thread_id, launch_ns, NULL, NULL, inside_ns FROM work_spans
    WHERE launch_ns IS NOT NULL
      AND +process_id IN (SELECT process_id FROM record_counts WHERE category = 'nvtx_range')
)
SELECT process_id,
       json_extract(value, '$.name') AS name,
       json_extract(value, '$.ranges') AS ranges,
       json_extract(value, '$.host_ns') AS host_ns,
       json_extract(value, '$.launches') AS launches,
       json_extract(value, '$.total_ns') AS total_ns,
       json_extract(value, '$.self_ns') AS self_ns
FROM (
    SELECT process_id, range_totals(thread_id, start_ns, end_ns, name, ns) AS list
    FROM events
    GROUP BY process_id
), json_each(list)
