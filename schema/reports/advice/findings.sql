-- What each process would gain from each remedy, most first. `share` is of the time from its first
-- work on a GPU to its last.
WITH worst_bounces AS (
    SELECT process_id, max(block_bytes), round_trips, ifnull(block_site, 'an unknown site') AS site
    FROM bouncing_blocks
    GROUP BY process_id
),
costed AS (
    SELECT process_id, finding,
        CASE finding
        -- Memory that is never freed has to be allocated once anyway.
        WHEN 'allocation_in_loop' THEN idle_ns * min(1, 2 * frees / events)
        ELSE idle_ns + min(fault_ns, busy_ns)
        END AS cost_ns,
        CASE finding
        WHEN 'pageable_copies' THEN CASE WHEN bytes < large_copy_bytes THEN printf(
            'Small copies through pageable memory, %,d in all, made the host wait though they are '
            || 'called asynchronous. That left the GPU idle for %.1f ms.', events, idle_ns / 1e6)
        ELSE printf(
            '%,d %s %.1f MiB through pageable memory in %.1f ms, at %.1f GiB/s. '
            || 'Pinned memory %s %.1f GiB/s.',
            events, CASE events WHEN 1 THEN 'copy moved' ELSE 'copies moved' END,
            bytes / (1 << 20), spent_ns / 1e6, bytes / spent_ns * 1e9 / (1 << 30),
            CASE WHEN measured THEN 'reached' ELSE 'is assumed to reach' END,
            bytes_per_ns * 1e9 / (1 << 30)) END
        WHEN 'blocking_copies' THEN printf(
            '%,d blocking %s the host for %.1f ms, with %.1f MiB in pageable memory. '
            || 'That kept the GPU from useful work for %.1f ms.',
            events, CASE events WHEN 1 THEN 'copy held' ELSE 'copies held' END,
            spent_ns / 1e6, bytes / (1 << 20), idle_ns / 1e6)
        WHEN 'synchronization' THEN printf(
            'The host waited %.1f ms in %,d synchronize calls and queued nothing meanwhile, '
            || 'so the GPU then ran out of work for %.1f ms.', spent_ns / 1e6, events, idle_ns / 1e6)
        WHEN 'allocation_in_loop' THEN printf(
            '%,d allocations and %,d frees took %.1f ms once work had begun, '
            || 'and left the GPU idle for %.1f ms.',
            events - frees, frees, spent_ns / 1e6, idle_ns / 1e6)
        WHEN 'launch_bound' THEN printf(
            '%,d launches in quick succession each found the queue empty: '
            || 'the GPU finished work faster than the host could launch it.', events)
        WHEN 'page_thrashing' THEN printf(
            'Pages that bounce caused %,d faults and %.1f MiB of migrations. '
            || 'The worst made %,d round trips, in memory allocated at %s.',
            events, bytes / (1 << 20), round_trips, site)
        END AS evidence
    FROM delay_costs
    JOIN active_periods USING (process_id)
    LEFT JOIN worst_bounces USING (process_id)
    CROSS JOIN pinned_speed
    CROSS JOIN advice_limits
    WHERE CASE finding WHEN 'synchronization' THEN events >= loop_calls
                       WHEN 'allocation_in_loop' THEN frees >= loop_calls ELSE true END
    UNION ALL
    SELECT process_id, 'throttling', lost_ns, printf(
        'Power or heat held the clock down for %,d s of this work, as low as %d MHz of %d.',
        seconds, lowest_mhz, best_mhz)
    FROM throttling_costs
)
SELECT finding, CAST(round(cost_ns) AS INTEGER) AS cost_ns,
       min(1.0, round(cost_ns) / (last_ns - first_ns)) AS share,
       process_id, pid, job, rank, command, evidence, remedy
FROM costed
JOIN active_periods USING (process_id)
JOIN chosen_processes USING (process_id)
JOIN remedies USING (finding)
CROSS JOIN advice_limits
WHERE cost_ns >= max(least_cost_ns, least_share * (last_ns - first_ns))
ORDER BY cost_ns DESC, process_id, finding
LIMIT :limit
