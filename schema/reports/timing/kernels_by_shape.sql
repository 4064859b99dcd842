-- GPU time by kernel and launch shape. One text is a far quicker key to sort than seven columns,
-- and the first LIMIT keeps SQLite from sorting those as well.
WITH keyed AS (
    SELECT printf('%dx%dx%d,%dx%dx%d;', grid_x, grid_y, grid_z, block_x, block_y, block_z) || name
               AS key,
           short_name, inside_ns, duration_ns
    FROM chosen_kernels
    LIMIT -1
),
totals AS (
    SELECT count(*) AS calls,
           total(inside_ns) AS ns,
           CAST(avg(duration_ns) AS INTEGER) AS mean_ns,
           CAST(round(median(duration_ns)) AS INTEGER) AS median_ns,
           CAST(round(percentile(duration_ns, 99)) AS INTEGER) AS p99_ns,
           substr(key, 1, instr(key, ',') - 1) AS grid,
           substr(key, instr(key, ',') + 1, instr(key, ';') - instr(key, ',') - 1) AS block,
           substr(key, instr(key, ';') + 1) AS name,
           short_name
    FROM keyed
    GROUP BY key
)
SELECT calls,
       CAST(ns AS INTEGER) AS total_ns,
       ns / max(total(ns) OVER (), 1) AS share,
       median_ns, grid, block,
       substr(name, max(instr(name, short_name), 1)) AS kernel,
       mean_ns, p99_ns, name
FROM totals
ORDER BY total_ns DESC, name, grid, block
LIMIT :limit
