# Where the other parts are installed, seen from the folder of `warpline`.
to_prefix = ''
foreach folder : get_option('bindir').split('/')
    to_prefix += '../'
endforeach
installed_agent = to_prefix / 'lib/warpline/libwarpline-agent.so'

cli_queries = embed_sql.process(files(
    '../schema/queries/running_pids.sql',
    '../schema/queries/summary_copies.sql',
    '../schema/queries/summary_diagnostics.sql',
    '../schema/queries/summary_edges.sql',
    '../schema/queries/summary_gpus.sql',
    '../schema/queries/summary_kernels.sql',
    '../schema/queries/summary_losses.sql',
    '../schema/queries/summary_processes.sql',
    '../schema/queries/summary_work.sql',
))

cli_sources = files(
    'cmd_doctor.c',
    'cmd_env.c',
    'cmd_export.c',
    'cmd_fleet.c',
    'cmd_pull.c',
    'cmd_report.c',
    'cmd_run.c',
    'cmd_set.c',
    'cmd_sql.c',
    'cmd_status.c',
    'cmd_sync.c',
    'command.c',
    'control.c',
    'dispatch.c',
    'doctor/gpu_checks.c',
    'doctor/node_checks.c',
    'doctor/trial.c',
    'listing.c',
    'moment.c',
    'options.c',
    'output_file.c',
    'partial_file.c',
    'parts.c',
    'path.c',
    'printer.c',
    'progress.c',
    'query.c',
    'reader.c',
    'rows.c',
    'run/activity.c',
    'run/collector.c',
    'run/job.c',
    'run/keeper.c',
    'run/scratch.c',
    'run/spawn.c',
    'run/summary.c',
    'run/survivors.c',
    'sql_functions.c',
    'stream.c',
    'table.c',
    'text.c',
)
subdir('export')
subdir('report')
subdir('top')
subdir('web')

cli_needs = [proto_dep, schema_dep, dl_dep, m_dep, zlib_dep]
cli_lib = static_library('cli', cli_sources, cli_queries, export_scripts,
                         c_args: ['-DINSTALLED_AGENT="@0@"'.format(installed_agent),
                                  '-DINSTALLED_COLLECTORD="collectord"'],
                         dependencies: cli_needs)
cli_dep = declare_dependency(link_with: cli_lib, dependencies: cli_needs)

warpline = executable('warpline', 'main.c', dependencies: cli_dep, install: true)
