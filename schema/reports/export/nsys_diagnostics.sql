-- DIAGNOSTIC_EVENT: losses and the agents' diagnostics as warnings, and changed pids.
WITH notes AS (
    SELECT process_id, start_ns AS time_ns, 2 AS severity,
           printf('%s in the next %d ns', message, end_ns - start_ns) AS text
    FROM export_losses
    UNION ALL
    SELECT process_id, max(time_ns, :base), 2, message
    FROM diagnostics JOIN export_processes USING (process_id)
    WHERE alive AND time_ns <= :until
    UNION ALL
    SELECT process_id, :base, 1, printf('pid %d stands for pid %d on %s', shown_pid, pid, host)
    FROM export_processes
    WHERE alive AND shown_pid != pid
)
SELECT time_ns - :base AS timestamp, 1 AS timestampType, 1 AS source, severity, text, globalPid
FROM notes CROSS JOIN nsys_owners USING (process_id)
