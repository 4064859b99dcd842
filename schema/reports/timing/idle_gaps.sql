-- The longest times in which a process ran nothing on a GPU, between two pieces of its work.
SELECT process_id, gpu,
       json_extract(value, '$[0]') AS from_ns,
       json_extract(value, '$[1]') AS to_ns
FROM (
    SELECT process_id, gpu, longest_gaps(from_ns, to_ns, :limit) AS list
    FROM work_spans
    GROUP BY process_id, gpu
), json_each(list)
ORDER BY to_ns - from_ns DESC, from_ns, process_id, gpu
LIMIT :limit
