report_queries += files(
    'top_gpus.sql',
    'top_idle.sql',
    'top_kernels.sql',
    'top_processes.sql',
)
