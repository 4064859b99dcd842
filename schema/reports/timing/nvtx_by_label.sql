-- GPU time by the NVTX range that launched the work. `self_ns` leaves out the ranges inside it.
-- Names that differ only in their numbers are one label, such as "step #", if they are counters:
-- at least 3 that mostly occur once in a process, or over 100.
WITH patterned AS (
    SELECT *, replace(replace(replace(replace(
        replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(name,
            '0', '#'), '1', '#'), '2', '#'), '3', '#'), '4', '#'),
            '5', '#'), '6', '#'), '7', '#'), '8', '#'), '9', '#'),
        '####', '#'), '###', '#'), '##', '#'), '##', '#') AS pattern
    FROM nvtx_totals
),
counters AS (
    SELECT pattern FROM patterned
    WHERE name != pattern
    GROUP BY pattern
    HAVING count(DISTINCT name) > 100 OR count(DISTINCT name) >= 3 AND avg(ranges) < 2
)
SELECT CASE WHEN pattern IN counters THEN pattern ELSE ifnull(name, '(no range)') END AS nvtx,
       sum(ranges) AS ranges,
       CAST(total(host_ns) AS INTEGER) AS host_ns,
       sum(launches) AS launches,
       CAST(total(total_ns) AS INTEGER) AS gpu_ns,
       total(total_ns) / max(total(total(self_ns)) OVER (), 1) AS share,
       CAST(total(self_ns) AS INTEGER) AS self_ns
FROM patterned
GROUP BY nvtx
ORDER BY gpu_ns DESC, nvtx
LIMIT :limit
