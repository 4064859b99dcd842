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
            || 'called asynchronous. Running ahead instead, it could have spared the GPU %s of idle '
            || 'time.', events, duration_text(idle_ns))
        ELSE printf(
            '%,d %s %s through pageable memory in %s, at %s/s. Pinned memory %s %s/s.',
            events, CASE events WHEN 1 THEN 'copy moved' ELSE 'copies moved' END,
            bytes_text(bytes), duration_text(spent_ns), bytes_text(bytes / spent_ns * 1e9),
            CASE WHEN measured THEN 'reached' ELSE 'is assumed to reach' END,
            bytes_text(bytes_per_ns * 1e9)) END
        WHEN 'blocking_copies' THEN printf(
            '%,d blocking %s the host for %s%s. That kept the GPU from useful work for %s.',
            events, CASE events WHEN 1 THEN 'copy held' ELSE 'copies held' END,
            duration_text(spent_ns),
            CASE WHEN bytes > 0 THEN ', with ' || bytes_text(bytes) || ' in pageable memory' END,
            duration_text(idle_ns))
        WHEN 'synchronization' THEN printf(
            'The host waited %s in %,d synchronize calls. Running ahead instead, it could have '
            || 'spared the GPU %s of idle time.',
            duration_text(spent_ns), events, duration_text(idle_ns))
        WHEN 'allocation_in_loop' THEN printf(
            '%,d allocations and %,d frees took %s once work had begun, '
            || 'and left the GPU idle for %s.',
            events - frees, frees, duration_text(spent_ns), duration_text(idle_ns))
        WHEN 'launch_bound' THEN printf(
            '%,d launches in quick succession each found the queue empty: '
            || 'the GPU finished work faster than the host could launch it.', events)
        WHEN 'page_thrashing' THEN printf(
            'Pages that bounce caused %,d faults and %s of migrations. '
            || 'The worst made %,d round trips, in memory allocated at %s.',
            events, bytes_text(bytes), round_trips, site)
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
        'Power or heat held the clock down for %s of this work, as low as %d MHz of %d.',
        duration_text(slowed_ns), lowest_mhz, best_mhz)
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
