-- One side of a diff: the durations of each kernel at each launch shape, oldest first.
SELECT name, short_name,
       printf('%dx%dx%d, %dx%dx%d', grid_x, grid_y, grid_z, block_x, block_y, block_z) AS shape,
       count(*) AS calls,
       group_concat(duration_ns, ' ') AS durations
FROM chosen_kernels
GROUP BY grid_x, name, grid_y, grid_z, block_x, block_y, block_z
ORDER BY name, shape
