-- One row if the window reaches back past the detail that is kept, with the start of that detail.
-- A slice counts all that it left out as evicted, so the rollups must confirm that kernels are gone.
WITH kept AS (
    SELECT min(oldest_ns) AS oldest_ns,
           ifnull((min(oldest_ns) / 1000000000 + 1) * 1000000000, :until) AS next_second_ns
    FROM coverage WHERE category IN (SELECT category FROM record_counts)
)
SELECT oldest_ns AS detail_from_at_ns
FROM kept
WHERE CASE
    WHEN oldest_ns <= :since THEN false
    WHEN NOT EXISTS (
        SELECT 1 FROM record_counts JOIN chosen_processes USING (process_id) WHERE evicted > 0
    ) THEN false
    ELSE (SELECT total(kernels) FROM chosen_gpu_usage WHERE second_ns < next_second_ns)
       > (SELECT count(*) FROM chosen_kernels WHERE start_ns < next_second_ns)
END
