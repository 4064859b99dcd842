-- GPU time by the NVTX range that launched the work. `self_ns` leaves out the ranges inside it.
SELECT ifnull(name, '(no range)') AS nvtx,
       sum(ranges) AS ranges,
       CAST(total(host_ns) AS INTEGER) AS host_ns,
       sum(launches) AS launches,
       CAST(total(total_ns) AS INTEGER) AS gpu_ns,
       total(total_ns) / max(total(total(self_ns)) OVER (), 1) AS share,
       CAST(total(self_ns) AS INTEGER) AS self_ns
FROM nvtx_totals
GROUP BY name
ORDER BY gpu_ns DESC, nvtx
LIMIT :limit
