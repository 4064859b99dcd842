-- The name of each GPU that did work, and how many kernels it ran.
SELECT ifnull(gpu, -1), name, sum(kernels)
FROM gpu_usage LEFT JOIN gpus USING (gpu)
GROUP BY gpu
