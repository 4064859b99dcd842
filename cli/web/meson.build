# The scripts share one scope, and run in this order.
page_scripts = files(
    'js/format.js',
    'js/dom.js',
    'js/palette.js',
    'js/chart.js',
    'js/model.js',
    'js/view.js',
    'js/search.js',
    'js/draw.js',
    'js/describe.js',
    'js/timeline.js',
    'js/usage.js',
    'js/faults.js',
    'js/tables.js',
    'js/summary.js',
    'js/main.js',
)

cli_sources += files('busy.c', 'json.c', 'labels.c', 'page.c', 'timeline.c')
cli_sources += custom_target('page', input: [files('page.html', 'page.css'), page_scripts],
                             output: 'page.inc', capture: true,
                             command: [find_program('embed.sh'), '@INPUT@'])
