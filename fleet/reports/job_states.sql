-- Of ranks that stopped in one second, one that does not wait in NCCL is taken to be the first.
job_ranks AS (
    SELECT *, row_number() OVER stopping AS place,
           lead(CASE WHEN state <> 'not shipped' THEN stopped_at_ns END) OVER stopping
               - stopped_at_ns AS ahead_ns,
           count(*) OVER whole AS ranks,
           count(CASE WHEN life = 'running' THEN 1 END) OVER whole AS running,
           count(CASE WHEN life = 'running' AND state = 'working' THEN 1 END) OVER whole AS working,
           count(CASE WHEN state = 'silent' THEN 1 END) OVER whole AS silent,
           count(CASE WHEN state = 'not shipped' THEN 1 END) OVER whole AS not_shipped,
           min(CASE WHEN state = 'not shipped' THEN host END) OVER whole AS not_shipped_host,
           max(CASE WHEN state <> 'not shipped' THEN stopped_at_ns END) OVER whole AS last_stop_ns
    FROM rank_states
    WINDOW whole AS (PARTITION BY job),
           stopping AS (PARTITION BY job
                        ORDER BY state IN ('not shipped', 'working'), last_second_ns NULLS FIRST,
                                 coalesce(unfinished LIKE 'nccl%', FALSE), stopped_at_ns, rank,
                                 host, pid)
),
-- A stall needs as many silent ranks as unknown ones, none of which was seen to work on long after.
job_states AS (
    SELECT *, CASE WHEN running = 0 THEN 'ended'
                   WHEN working > 0 THEN 'working'
                   WHEN silent = 0 OR silent < not_shipped
                       OR last_stop_ns < last_work_at_ns - 60000000000 THEN 'not shipped'
                   WHEN ranks = 1 OR (last_work_at_ns IS NULL AND running_since_ns >= :since)
                       THEN 'idle'
                   ELSE 'stalled' END AS job_state
    FROM job_ranks
)
