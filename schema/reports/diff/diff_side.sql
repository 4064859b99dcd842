-- One side of a diff: the durations of each kernel at each launch shape, oldest first.
WITH launches AS (
    SELECT name,
           grid_x << 32 | grid_y << 16 | grid_z AS grid, -- one number sorts faster than three
           block_x << 32 | block_y << 16 | block_z AS block,
           count(*) AS calls,
           group_concat(duration_ns, ' ') AS durations
    FROM chosen_kernels
    GROUP BY name, grid, block
),
short_names AS (
    SELECT name, short_name FROM chosen_kernel_stats GROUP BY name
)
SELECT name, short_name,
       printf('%dx%dx%d, %dx%dx%d', grid >> 32, grid >> 16 & 65535, grid & 65535,
              block >> 32, block >> 16 & 65535, block & 65535) AS shape,
       calls, durations
FROM launches LEFT JOIN short_names USING (name)
ORDER BY name, shape
