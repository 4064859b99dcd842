-- Processes that have stopped making progress, the first to stop on top.
SELECT pid, ifnull(job, command) AS job, rank, state, stuck_on,
       since_ns AS since_at_ns, as_of_ns - since_ns AS for_ns
FROM stalled_processes
ORDER BY since_ns, process_id
LIMIT :limit
