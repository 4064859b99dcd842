report_queries += files(
    'active_periods.sql',
    'advice_limits.sql',
    'delay_costs.sql',
    'findings.sql',
    'host_delays.sql',
    'ideal_copies.sql',
    'idle_rounds.sql',
    'pinned_speed.sql',
    'remedies.sql',
    'throttling_costs.sql',
    'work_cells.sql',
)
