-- The span of the rollups, if the window reaches past the detail.
SELECT max(min(second_ns), :since) AS from_ns, min(max(second_ns) + 1000000000, :until) AS to_ns
FROM chosen_gpu_usage
WHERE EXISTS (SELECT 1 FROM evicted_in_window)
