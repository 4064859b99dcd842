zlib_dep = dependency('zlib', static: static_libs)

cli_sources += files(
    'chrome.c',
    'chrome_file.c',
    'feed.c',
    'inputs.c',
    'nsys.c',
    'nsys_strings.c',
    'sqlite.c',
)
export_scripts = embed_sql.process('nsys_finish.sql', 'nsys_tables.sql')
