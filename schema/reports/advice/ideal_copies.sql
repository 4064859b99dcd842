-- Each copy, and when it would have ended had the host's memory been pinned.
SELECT *,
       CASE WHEN pageable THEN max(from_ns, min(to_ns, CAST(
           bytes / (SELECT bytes_per_ns FROM pinned_speed) AS INTEGER)
           + start_ns + (SELECT copy_latency_ns FROM advice_limits)))
       ELSE to_ns END AS ideal_to_ns
FROM (SELECT *, 'pageable' IN (src_memory, dst_memory) AND kind IN ('H2D', 'D2H') AS pageable
      FROM chosen_memcpys WHERE :gpu IN (-1, gpu))
