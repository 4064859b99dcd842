report_queries += files(
    'evicted_in_window.sql',
    'losses_in_window.sql',
    'why_empty.sql',
)
