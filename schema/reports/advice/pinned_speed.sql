-- How fast a copy between host and GPU would be from pinned memory.
SELECT ifnull(total(bytes) / total(duration_ns), (SELECT assumed_bytes_per_ns FROM advice_limits))
           AS bytes_per_ns,
       count(*) > 0 AS measured
FROM chosen_memcpys
WHERE bytes >= (SELECT large_copy_bytes FROM advice_limits)
  AND 'pinned' IN (src_memory, dst_memory) AND kind IN ('H2D', 'D2H')
