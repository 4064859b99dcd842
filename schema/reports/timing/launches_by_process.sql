-- Whether each process is launch-bound. Work that starts within 100 us of its launch call found
-- little or nothing queued, so for any idle time in the 100 us before it, the GPU was starved.
WITH awaited AS (
    SELECT process_id, gpu, from_ns, to_ns - from_ns AS ns,
           (start_ns - launch_ns <= 100000) * 100000 AS wait_ns
    FROM work_spans
),
times AS (
    SELECT process_id, gpu,
           max(from_ns + ns) - min(from_ns) AS span_ns,
           covered(from_ns, from_ns + ns) AS busy_ns,
           covered(from_ns - ifnull(wait_ns, 0), from_ns + ns)
               - (min(from_ns) - min(from_ns - ifnull(wait_ns, 0))) AS active_ns
    FROM awaited
    GROUP BY process_id, gpu
    HAVING count(wait_ns) > 0
)
SELECT pid, gpu, span_ns,
       busy_ns * 1.0 / span_ns AS busy_of_span,
       (active_ns - busy_ns) * 1.0 / span_ns AS starved_of_span,
       CASE WHEN active_ns - busy_ns > 0.2 * span_ns THEN 'launch-bound'
            WHEN busy_ns >= 0.7 * span_ns THEN 'not launch-bound: kept busy'
            ELSE 'not launch-bound: see report gaps'
       END AS verdict,
       ifnull(job, command) AS job, busy_ns, active_ns - busy_ns AS starved_ns
FROM times JOIN processes USING (process_id)
ORDER BY starved_ns DESC, process_id, gpu
LIMIT :limit
