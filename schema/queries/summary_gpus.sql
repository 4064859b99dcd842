-- Each GPU that did work: its name, its kernels, and its busy time in the seconds from ?1 to ?2.
SELECT ifnull(gpu, -1), name, sum(kernels), sum(busy_ns * (second_ns BETWEEN ?1 AND ?2))
FROM gpu_usage LEFT JOIN gpus USING (gpu)
GROUP BY gpu
