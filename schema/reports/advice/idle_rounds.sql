-- The time that each process left its GPUs without useful work, by the round in which that began.
--   starved_ns  the part in which nothing was queued either: not a wait for another process's turn
--   hurried_ns  the part in which the host launched as fast as it could, and the GPU was faster
WITH reached AS (
    SELECT *, ifnull(max(last_ns) OVER (PARTITION BY process_id ORDER BY first_ns
                         ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), first_ns) AS reach_ns
    FROM work_cells
),
pauses AS (
    SELECT process_id, pieces, prompt_pieces, launch_period_ns,
           min(reach_ns, first_ns) / round_ns AS round,
           max(0, first_ns - reach_ns - turnaround_ns) AS before_ns,
           max(0, first_ns - ifnull(first_launch_ns + prompt_ns, first_ns)) AS queued_ns,
           max(0, min(last_ns - first_ns - busy_ns, last_ns - reach_ns)
                  - (pieces - 1) * turnaround_ns) AS within_ns,
           pieces * launch_period_ns >= cell_ns AND 2 * prompt_pieces > pieces
               AND last_launch_ns > first_launch_ns AS hurried -- a graph is a single launch
    FROM reached CROSS JOIN advice_limits
)
SELECT process_id, round,
       total(before_ns + within_ns) AS idle_ns,
       total(max(0, before_ns - queued_ns) + within_ns * (prompt_pieces > 0)) AS starved_ns,
       total(hurried * (within_ns + before_ns * (before_ns < launch_period_ns))) AS hurried_ns,
       total(hurried * prompt_pieces) AS hurried_launches
FROM pauses
GROUP BY process_id, round
