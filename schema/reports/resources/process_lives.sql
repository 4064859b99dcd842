-- The processes alive in the window, and the last moment in it at which each is known to have been.
-- GPU samples come every second, so they tell how late it is both on a live node and in a copy read
-- later. A file with none is taken to be live.
WITH latest AS (
    SELECT CASE WHEN max(category = 'gpu_samples')
                THEN max(CASE WHEN category NOT IN ('kernel_stats', 'gpu_usage') THEN newest_ns END)
                ELSE :now END AS now_ns
    FROM coverage
)
SELECT *, min(ifnull(ended_ns, max(now_ns, started_ns)), :until) AS as_of_ns
FROM chosen_processes CROSS JOIN latest
WHERE started_ns <= :until AND ifnull(ended_ns, max(now_ns, started_ns)) >= :since
