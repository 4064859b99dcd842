-- The rollup of each second, and how much of that second is inside the window.
SELECT *, (min(second_ns + 1000000000, :until) - max(second_ns, :since)) / 1e9 AS inside
FROM chosen_gpu_usage
