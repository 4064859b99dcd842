cli_sources += files(
    'advice.c',
    'caveats.c',
    'chosen.c',
    'compose.c',
    'diff.c',
    'private_copy.c',
    'report.c',
    'resources.c',
    'source.c',
    'timing.c',
    'wal_watch.c',
)
cli_sources += report_queries_inc
