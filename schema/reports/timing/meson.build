report_queries += files(
    'api.sql',
)
