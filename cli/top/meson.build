cli_sources += files(
    '../cmd_top.c',
    'hottest.c',
    'layout.c',
    'screen.c',
    'view.c',
)
