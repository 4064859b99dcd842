-- Why no process is shown.
SELECT CASE
    WHEN NOT EXISTS (SELECT 1 FROM processes) THEN 'no process has been traced into this database'
    WHEN count(*) = 0 THEN 'no process matches the filters'
    WHEN max(state = 'running') THEN 'no running process has used this GPU lately'
    ELSE 'no process is running; the last ended at '
         || datetime(max(ended_ns) / 1000000000, 'unixepoch', 'localtime')
END AS reason
FROM chosen_processes
