-- One side of a diff: the durations of each kernel at each launch shape, oldest first. One text is
-- a far quicker key to sort than several columns, and the LIMIT keeps SQLite from sorting those too.
WITH keyed AS (
    SELECT printf('%dx%dx%d, %dx%dx%d;', grid_x, grid_y, grid_z, block_x, block_y, block_z) || name
               AS key,
           duration_ns
    FROM chosen_kernels
    LIMIT -1
),
launches AS (
    SELECT substr(key, instr(key, ';') + 1) AS name,
           substr(key, 1, instr(key, ';') - 1) AS shape,
           count(*) AS calls,
           group_concat(duration_ns, ' ') AS durations
    FROM keyed
    GROUP BY key
),
short_names AS (
    SELECT name, short_name FROM chosen_kernel_stats GROUP BY name
)
SELECT name, short_name, shape, calls, durations
FROM launches LEFT JOIN short_names USING (name)
ORDER BY name, shape
