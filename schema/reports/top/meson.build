report_queries += files()
