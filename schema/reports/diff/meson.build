report_queries += files(
    'diff_job.sql',
    'diff_side.sql',
)
