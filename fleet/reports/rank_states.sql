-- Up to when each node's work is known.
horizons AS (
    SELECT host, least(max(until_ns), :until) AS shipped_at_ns FROM shipments GROUP BY host
),
-- Work lasted at least until the start of its last second plus that second's busy time.
last_work AS (
    SELECT process_key, max(second_ns) AS last_second_ns, max(second_ns + busy_ns) AS stopped_at_ns
    FROM gpu_usage
    WHERE "date" BETWEEN :first_date AND :last_date AND :chosen_job
      AND second_ns > :since - 1000000000 AND second_ns < :until
    GROUP BY process_key
),
unfinished_work AS (
    SELECT process_key, min_by(name, correlation_id) AS unfinished
    FROM recent_launches
    WHERE "date" <= :last_date AND :chosen_job AND launch_ns < :until
    GROUP BY process_key
),
levels AS (
    SELECT process_key, max_by(level, time_ns) AS level
    FROM level_changes
    WHERE "date" <= :last_date AND :chosen_job AND time_ns < :until
    GROUP BY process_key
),
-- Each traced process as it was at the window's end. Of a rank's several, as after a restart, the
-- last to work has age 1.
job_processes AS (
    SELECT job, rank, p.host, pid, started_ns, ended_ns, last_second_ns, stopped_at_ns,
           shipped_at_ns, unfinished,
           CASE WHEN ended_ns > :until THEN 'running' ELSE state END AS life,
           shipped_at_ns - coalesce(stopped_at_ns, greatest(started_ns, :since)) AS quiet_ns,
           row_number() OVER (PARTITION BY job, coalesce(CAST(rank AS VARCHAR), p.process_key)
                              ORDER BY stopped_at_ns DESC NULLS LAST, started_ns DESC, pid) AS age,
           count(rank) OVER (PARTITION BY job) AS ranked,
           max(stopped_at_ns) OVER (PARTITION BY job) AS last_work_at_ns,
           max(shipped_at_ns) OVER (PARTITION BY job) AS job_shipped_at_ns,
           min(CASE WHEN state = 'running' OR ended_ns > :until THEN started_ns END)
               OVER (PARTITION BY job) AS running_since_ns
    FROM processes AS p
    LEFT JOIN last_work AS w ON w.process_key = p.process_key
    LEFT JOIN unfinished_work AS u ON u.process_key = p.process_key
    LEFT JOIN levels AS l ON l.process_key = p.process_key
    LEFT JOIN horizons AS h ON h.host = p.host
    WHERE "date" <= :last_date AND :chosen_job AND job IS NOT NULL
      AND started_ns < :until AND coalesce(ended_ns, :until) >= :since
      AND coalesce(level NOT IN ('off', 'standby'), TRUE)
),
-- A rank is silent once its own node has shipped a minute with no work of it. Not ranks of a
-- running job are its helpers, those of an earlier run, and those that it went on without.
rank_states AS (
    SELECT *, CASE WHEN life <> 'running' AND ended_ns <= shipped_at_ns THEN life
                   WHEN quiet_ns >= 60000000000 THEN
                       CASE life WHEN 'running' THEN 'silent' ELSE life END
                   WHEN job_shipped_at_ns - coalesce(stopped_at_ns, started_ns) < 60000000000
                       THEN 'working'
                   ELSE 'not shipped' END AS state
    FROM job_processes
    WHERE age = 1 AND (rank IS NOT NULL OR (ranked = 0 AND stopped_at_ns IS NOT NULL))
      AND (life = 'running' OR running_since_ns IS NULL
           OR (ended_ns >= running_since_ns
               AND (life = 'cut' OR ended_ns > last_work_at_ns - 60000000000)))
)
