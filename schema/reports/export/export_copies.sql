-- The chosen copies, with the direction as CUPTI spells it: HtoD, DtoA and so on.
SELECT *,
       CASE WHEN kind != 'unknown' THEN
           CASE src_memory WHEN 'array' THEN 'A' ELSE substr(kind, 1, 1) END || 'to' ||
           CASE dst_memory WHEN 'array' THEN 'A' ELSE substr(kind, 3, 1) END
       END AS direction
FROM chosen_memcpys
