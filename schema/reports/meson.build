# cli/report/compose.h says how these queries refer to the filters and to each other.
report_queries = []
foreach folder : ['advice', 'common', 'diff', 'export', 'page', 'resources', 'timing', 'top']
    subdir(folder)
endforeach

report_queries_inc = custom_target('report_queries', input: report_queries,
                                   output: 'queries.inc', capture: true,
                                   command: [find_program('embed.sh'), '@INPUT@'])
