-- The processes in the order of their files, if each rank has one. With no ranks at all, those
-- that ran in the window are numbered from 0. `file_rank` is NULL for one that is in no such file.
SELECT process_id, shown_pid, rank, job, alive, pid,
       CASE WHEN NOT alive THEN NULL
            WHEN count(rank) FILTER (WHERE alive) OVER () > 0 THEN rank
            ELSE ordinal
       END AS file_rank,
       CASE WHEN rank NOT NULL THEN printf('rank %d: ', rank) ELSE '' END || command AS title,
       printf('pid %d on %s%s', pid, host, ', job ' || job) AS place
FROM export_processes
ORDER BY alive DESC, file_rank IS NULL, file_rank, process_id
