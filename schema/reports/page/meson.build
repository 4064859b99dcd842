report_queries += files(
    'page_events.sql',
    'page_fault_bands.sql',
    'page_fault_cells.sql',
    'page_faulted_pages.sql',
    'page_gpus.sql',
    'page_history.sql',
    'page_processes.sql',
    'page_samples.sql',
    'page_usage.sql',
)
