-- The longest idle gaps, and what the host was doing. Each step's LIMIT keeps SQLite from merging
-- it into the next, which would repeat its searches.
WITH awaited AS (
    -- The thread that launched the work that ended the gap.
    SELECT *, from_ns + (to_ns - from_ns) / 2 AS middle_ns, coalesce(
        (SELECT thread_id FROM kernels
         WHERE start_ns = g.to_ns AND process_id = g.process_id AND gpu IS g.gpu),
        (SELECT thread_id FROM memcpys
         WHERE start_ns = g.to_ns AND process_id = g.process_id AND gpu IS g.gpu),
        (SELECT thread_id FROM memsets
         WHERE start_ns = g.to_ns AND process_id = g.process_id AND gpu IS g.gpu),
        (SELECT thread_id FROM graph_launches
         WHERE start_ns = g.to_ns AND process_id = g.process_id AND gpu IS g.gpu)
    ) AS thread_id
    FROM idle_gaps g
    LIMIT :limit
),
bounded AS (
    SELECT *,
        -- Calls count from that thread's last one before the gap.
        CASE WHEN process_id IN (SELECT process_id FROM record_counts WHERE category = 'api_call')
        THEN ifnull((
            SELECT start_ns FROM api_calls
            WHERE start_ns BETWEEN g.from_ns - longest_call_ns AND g.from_ns
              AND process_id = g.process_id AND thread_id = ifnull(g.thread_id, thread_id)
            ORDER BY start_ns DESC LIMIT 1
        ), from_ns - longest_call_ns) END AS calls_from_ns,
        -- Ranges count on that thread, or on any if it has none.
        CASE WHEN (process_id, thread_id) IN (SELECT process_id, thread_id FROM chosen_nvtx_ranges)
        THEN thread_id END AS range_thread_id
    FROM awaited g, (
        SELECT max(max_duration_ns) AS longest_call_ns FROM coverage WHERE category = 'api_call'
    )
    LIMIT :limit
),
explained AS (
    SELECT *,
        -- The call that took most of the gap, and at least a tenth, all of a name together.
        (SELECT json_array(name, max(ns)) FROM (
            SELECT name, covered(max(start_ns, g.from_ns), min(end_ns, g.to_ns)) AS ns
            FROM api_calls
            WHERE start_ns >= g.calls_from_ns AND start_ns < g.to_ns AND end_ns > g.from_ns
              AND process_id = g.process_id
            GROUP BY name
            HAVING ns >= 0.1 * (g.to_ns - g.from_ns)
        )) AS busiest_call,
        -- When the innermost range that holds at least half of the gap was opened.
        CASE WHEN process_id IN (SELECT process_id FROM record_counts WHERE category = 'nvtx_range')
        THEN (
            SELECT start_ns FROM nvtx_ranges
            WHERE start_ns <= g.middle_ns
              AND ifnull(end_ns, g.to_ns) - max(start_ns, g.from_ns) >= g.to_ns - g.middle_ns
              AND process_id = g.process_id AND thread_id = ifnull(g.range_thread_id, thread_id)
            ORDER BY start_ns DESC LIMIT 1
        ) END AS opened_ns
    FROM bounded g
    LIMIT :limit
)
SELECT strftime('%H:%M:%f', from_ns / 1000000 / 1e3, 'unixepoch', 'localtime') AS at,
       pid, gpu,
       to_ns - from_ns AS idle_ns,
       json_extract(busiest_call, '$[0]') AS call,
       json_extract(busiest_call, '$[1]') * 1.0 / (to_ns - from_ns) AS share,
       (SELECT name FROM nvtx_ranges
        WHERE start_ns = g.opened_ns
          AND ifnull(end_ns, g.to_ns) - max(start_ns, g.from_ns) >= g.to_ns - g.middle_ns
          AND process_id = g.process_id AND thread_id = ifnull(g.range_thread_id, thread_id)
        ORDER BY end_ns IS NULL, end_ns LIMIT 1) AS nvtx,
       from_ns AS start_at_ns,
       ifnull(job, command) AS job
FROM explained g JOIN processes USING (process_id)
ORDER BY idle_ns DESC, from_ns, process_id, gpu
