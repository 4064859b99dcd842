#include "schema/migrate.h"

#include <errno.h>
#include <stdio.h>

#include "v1_tables.sql.h"
#include "views.sql.h"

static const char *const migrations[] = {v1_tables_sql};

const struct schema warpline_schema = {migrations, ARRAY_SIZE(migrations), views_sql};

static int execute(sqlite3 *db, const char *script)
{
    return sqlite3_exec(db, script, NULL, NULL, NULL);
}

int schema_version_of(sqlite3 *db)
{
    sqlite3_stmt *query = NULL;
    int version = -EIO;

    if (sqlite3_prepare_v2(db, "PRAGMA user_version", -1, &query, NULL) == SQLITE_OK &&
        sqlite3_step(query) == SQLITE_ROW)
        version = sqlite3_column_int(query, 0);
    sqlite3_finalize(query);
    return version;
}

static int append_drop(void *script, UNUSED int count, char **values, UNUSED char **names)
{
    sqlite3_str_appendf(script, "DROP VIEW \"%w\";", values[0]);
    return sqlite3_str_errcode(script);
}

static int drop_views(sqlite3 *db)
{
    sqlite3_str *script = sqlite3_str_new(db);
    int status = sqlite3_exec(db, "SELECT name FROM sqlite_master WHERE type = 'view'", append_drop,
                              script, NULL);

    if (status == SQLITE_OK && sqlite3_str_length(script) > 0)
        status = execute(db, sqlite3_str_value(script));
    sqlite3_free(sqlite3_str_finish(script));
    return status;
}

static int stamp(sqlite3 *db, int version)
{
    char script[40];

    snprintf(script, sizeof(script), "PRAGMA user_version = %d", version);
    return execute(db, script);
}

static int upgrade(sqlite3 *db, const struct schema *schema, int version)
{
    int status = drop_views(db);

    for (; status == SQLITE_OK && version < schema->version; version++)
        status = execute(db, schema->migrations[version]);
    if (status == SQLITE_OK)
        status = execute(db, schema->views);
    return status == SQLITE_OK ? stamp(db, schema->version) : status;
}

int schema_migrate(sqlite3 *db, const struct schema *schema, struct problem *problem)
{
    int version = execute(db, "BEGIN IMMEDIATE") == SQLITE_OK ? schema_version_of(db) : -EIO;
    int error = 0;

    if (version > schema->version)
        error =
            problem_set(problem, -EPROTONOSUPPORT, "it has a newer schema (version %d)", version);
    else if (version < 0 || (version < schema->version && upgrade(db, schema, version)) ||
             execute(db, "COMMIT"))
        error = problem_set(problem, -EIO, "%s", sqlite3_errmsg(db));
    if (error < 0)
        execute(db, "ROLLBACK");
    return error;
}
