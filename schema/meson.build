if static_libs
    # pkg-config would also ask for a static libm, which ties a program to one build of libc.
    sqlite_dep = declare_dependency(
        dependencies: [cc.find_library('sqlite3', static: true), m_dep, dl_dep, threads_dep])
else
    sqlite_dep = dependency('sqlite3', version: '>= 3.31')
endif

# foo.sql becomes foo.sql.h, which defines the string foo_sql.
embed_sql = generator(find_program('embed-sql.sh'), arguments: '@INPUT@', output: '@PLAINNAME@.h',
                      capture: true)

schema_lib = static_library('schema', files('database.c', 'migrate.c'),
                            embed_sql.process('v1_tables.sql', 'views.sql'),
                            files('slice.c', 'slice_file.c', 'slice_finish.c', 'slice_plan.c', 'merge.c'),
                            embed_sql.process('slice_finish.sql', 'merge.sql'),
                            dependencies: [common_dep, sqlite_dep])
schema_dep = declare_dependency(link_with: schema_lib, dependencies: [common_dep, sqlite_dep])
