-- Whatever held a process up, by finding and round, with how much it could cost at most.
--   direct_ns  time that the remedy would remove
--   wait_ns    time in which the host could have queued more work
--   fault_ns   time that kernels spent on pages that bounce
WITH call_cells AS (
    SELECT process_id, thread_id, name, max(to_ns) AS to_ns, count(*) AS calls,
           total(inside_ns) AS inside_ns
    FROM chosen_api_calls
    WHERE name NOT GLOB '*Launch*'
    GROUP BY to_ns / (SELECT cell_ns FROM advice_limits), process_id, thread_id, name
),
-- A thread that launches nothing may wait as long as it likes.
launcher_calls AS (
    SELECT call_cells.*, calls * (name GLOB '*Free*') AS frees,
           CASE WHEN name GLOB '*Synchronize' THEN 'synchronization'
                WHEN name GLOB '*Async*' OR name GLOB '*Pool*' OR name GLOB '*Graph*' THEN NULL
                WHEN name GLOB '*Memcpy*' THEN 'blocking_copies'
                WHEN name GLOB '*Malloc*' OR name GLOB '*MemAlloc*' OR name GLOB '*HostAlloc'
                  OR name GLOB '*Free*' THEN 'allocation_in_loop'
           END AS finding
    FROM call_cells
    JOIN (SELECT DISTINCT process_id, thread_id FROM work_cells) USING (process_id, thread_id)
    JOIN active_periods USING (process_id)
    WHERE to_ns > first_ns
),
pageable_copies AS (
    SELECT process_id, ideal_to_ns, inside_ns, to_ns - ideal_to_ns AS excess_ns,
           bytes * ifnull(1.0 * inside_ns / duration_ns, 1) AS bytes,
           (SELECT name GLOB '*Memcpy*' AND name NOT GLOB '*Async*' FROM api_calls
            WHERE (start_ns, process_id, correlation_id)
                = (copy.launch_ns, copy.process_id, copy.correlation_id)) AS blocks,
           (SELECT min(end_ns, :until) - max(start_ns, :since) FROM api_calls
            WHERE (start_ns, process_id, correlation_id)
                = (copy.launch_ns, copy.process_id, copy.correlation_id)) AS call_ns
    FROM ideal_copies AS copy
    WHERE pageable
),
delays (process_id, finding, at_ns, events, frees, bytes, spent_ns, direct_ns, wait_ns, fault_ns) AS (
    SELECT process_id, finding, to_ns, calls, frees, 0, inside_ns,
           CASE finding WHEN 'allocation_in_loop' THEN inside_ns END,
           CASE finding WHEN 'synchronization' THEN inside_ns
                        WHEN 'blocking_copies' THEN max(0, inside_ns - calls * copy_latency_ns) END, 0
    FROM launcher_calls CROSS JOIN advice_limits WHERE finding NOT NULL
    UNION ALL -- The call is counted above. This part of its wait is a direct cost.
    SELECT process_id, 'blocking_copies', ideal_to_ns, 0, 0, bytes, 0, excess_ns, -excess_ns, 0
    FROM pageable_copies WHERE blocks
    UNION ALL
    SELECT process_id, 'pageable_copies', ideal_to_ns, 1, 0, bytes, inside_ns,
           excess_ns, max(0, call_ns - excess_ns - copy_latency_ns), 0
    FROM pageable_copies CROSS JOIN advice_limits WHERE blocks IS NOT true
    UNION ALL -- The first round trip may be needed.
    SELECT process_id, 'page_thrashing', at_ns, cpu_faults + gpu_faults, 0, moved_bytes, 0,
           to_host_ns * (1 - 1.0 / round_trips), 0, gpu_fault_ns * (1 - 1.0 / round_trips)
    FROM um_touches JOIN bouncing_blocks USING (process_id, allocation, block)
)
SELECT process_id, finding, at_ns / (SELECT round_ns FROM advice_limits) AS round,
       total(events) AS events, total(frees) AS frees, total(bytes) AS bytes,
       total(spent_ns) AS spent_ns, total(direct_ns) AS direct_ns,
       max(0, total(wait_ns)) AS wait_ns, total(fault_ns) AS fault_ns
FROM delays
GROUP BY process_id, finding, round
