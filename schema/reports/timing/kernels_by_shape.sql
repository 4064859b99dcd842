-- GPU time by kernel and launch shape. A size leaves out trailing dimensions of 1.
SELECT count(*) AS calls,
       CAST(total(inside_ns) AS INTEGER) AS total_ns,
       total(inside_ns) / max(total(total(inside_ns)) OVER (), 1) AS share,
       CAST(round(median(duration_ns)) AS INTEGER) AS median_ns,
       grid_x || CASE WHEN grid_z != 1 THEN 'x' || grid_y || 'x' || grid_z
                      WHEN grid_y != 1 THEN 'x' || grid_y ELSE '' END AS grid,
       block_x || CASE WHEN block_z != 1 THEN 'x' || block_y || 'x' || block_z
                       WHEN block_y != 1 THEN 'x' || block_y ELSE '' END AS block,
       substr(name, max(instr(name, short_name), 1)) AS kernel,
       CAST(avg(duration_ns) AS INTEGER) AS mean_ns,
       CAST(round(percentile(duration_ns, 99)) AS INTEGER) AS p99_ns,
       name
FROM chosen_kernels
GROUP BY grid_x, grid_y, grid_z, block_x, block_y, block_z, name
ORDER BY total_ns DESC, name, grid, block
LIMIT :limit
