-- Who holds a GPU and runs nothing on it: for how long, up to the end of the window or the process.
-- One that has a launch pending may be hung instead, which is for `stalls`.
SELECT pid, uid, ifnull(job, command) AS job, state, gpu, held_bytes,
       as_of_ns - max(quiet_from_ns, :since) AS idle_ns
FROM (SELECT *, max(watched_ns, ifnull(worked_ns, 0)) AS quiet_from_ns
      FROM gpu_holds JOIN watched_processes USING (process_id))
CROSS JOIN quiet_limits
WHERE as_of_ns - quiet_from_ns >= quiet_ns AND gpu NOT NULL
  AND process_id NOT IN (SELECT process_id FROM recent_launches WHERE launch_ns <= :until)
ORDER BY idle_ns DESC, process_id, gpu
LIMIT :limit
