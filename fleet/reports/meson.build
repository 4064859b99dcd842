# compose.h says how these files are joined.
fleet_sql = files(
    'job_states.sql',
    'late_ranks.sql',
    'losses_in_window.sql',
    'nothing_shipped.sql',
    'rank_states.sql',
    'slow_gpus.sql',
    'stalls_by_first.sql',
    'stalls_by_job.sql',
    'stalls_by_rank.sql',
    'stragglers_by_gpu.sql',
    'stragglers_by_rank.sql',
    'tenancies.sql',
    'usage_by_job.sql',
    'usage_by_user.sql',
)

fleet_sources += files('compose.c', 'report.c')
fleet_sources += custom_target('fleet_parts', input: fleet_sql, output: 'parts.inc', capture: true,
                               command: [find_program('../../schema/reports/embed.sh'), '@INPUT@'])
