-- What Nsight Systems knows a process by. Its rules join work to calls by correlationId alone, so
-- each process has a range of its own.
SELECT *, (1 << 48) | (shown_pid << 24) AS globalPid, ordinal * 1000000000000 AS first_id
FROM export_processes
