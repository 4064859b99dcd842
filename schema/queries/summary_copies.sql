-- Bytes moved in each direction, by copies and by unified memory.
SELECT kind AS copies, count(*) AS count, sum(bytes) AS bytes, sum(duration_ns) AS total_ns
FROM memcpys
GROUP BY kind
UNION ALL
SELECT kind || ' unified', count(*), sum(bytes), sum(duration_ns)
FROM um_migrations
GROUP BY kind
ORDER BY bytes DESC, copies
