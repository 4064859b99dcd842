# warpline-fleet, the only program that links DuckDB.
duckdb_prefix = get_option('duckdb_prefix')
duckdb_flags = duckdb_prefix == '' ? [] : ['-isystem' + duckdb_prefix / 'include']
duckdb_folders = duckdb_prefix == '' ? [] : [duckdb_prefix / 'lib']
duckdb_lib = cc.find_library('duckdb', dirs: duckdb_folders, has_headers: 'duckdb.h',
                             header_args: duckdb_flags, required: get_option('fleet'))
if not duckdb_lib.found()
    subdir_done()
endif
duckdb_dep = declare_dependency(dependencies: duckdb_lib, compile_args: duckdb_flags)

fleet_sources = files(
    'ddl.c',
    'engine.c',
    'main.c',
    'query.c',
    'query_command.c',
    'query_views.c',
    'ship.c',
    'ship_ledger.c',
    'ship_parquet.c',
    'ship_scan.c',
    'ship_table.c',
    'ship_target.c',
    'tables.c',
)

subdir('reports')

executable('warpline-fleet', fleet_sources, dependencies: [cli_dep, duckdb_dep],
           build_rpath: ':'.join(duckdb_folders), install_rpath: ':'.join(duckdb_folders),
           install: true)
