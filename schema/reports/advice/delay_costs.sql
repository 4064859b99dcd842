-- Shares out each round's idle time, so that none of it counts twice. Direct costs take theirs
-- first. Waits come next, and gain the lesser of the time that the host waited and the time that the
-- GPU starved: a host that waits for a busy GPU has lost nothing. Launches get what is left.
WITH claims AS (
    SELECT process_id, round, total(direct_ns) AS all_direct_ns, total(wait_ns) AS all_wait_ns,
           total(fault_ns) AS all_fault_ns
    FROM host_delays
    GROUP BY process_id, round
),
after_direct AS (
    SELECT *, min(idle_ns, ifnull(all_direct_ns, 0)) AS for_direct_ns
    FROM idle_rounds LEFT JOIN claims USING (process_id, round)
),
budgets AS (
    -- A wait for a kernel that is faulting would end with the faults.
    SELECT *, min(starved_ns, idle_ns - for_direct_ns,
                  max(0, ifnull(all_wait_ns - all_fault_ns, 0))) AS for_waits_ns
    FROM after_direct
)
SELECT process_id, finding, total(events) AS events, total(frees) AS frees, total(bytes) AS bytes,
       total(spent_ns) AS spent_ns, total(fault_ns) AS fault_ns,
       total(for_direct_ns * (direct_ns / all_direct_ns))
           + total(for_waits_ns * (wait_ns / all_wait_ns)) AS idle_ns
FROM host_delays LEFT JOIN budgets USING (process_id, round)
GROUP BY process_id, finding
UNION ALL
SELECT process_id, 'launch_bound', total(hurried_launches), 0, 0, 0, 0,
       total(min(hurried_ns, idle_ns - for_direct_ns - for_waits_ns))
FROM budgets
GROUP BY process_id
