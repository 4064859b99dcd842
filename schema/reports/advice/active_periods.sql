-- From each process's first work on a GPU to its last.
SELECT process_id, min(first_ns) AS first_ns, max(last_ns) AS last_ns, total(busy_ns) AS busy_ns
FROM work_cells
GROUP BY process_id
