#include "fleet/engine.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct engine {
    duckdb_database database;
    duckdb_connection connection;
};

const char *engine_scratch_folder(void)
{
    const char *folder = getenv("TMPDIR");

    return folder && *folder ? folder : "/tmp";
}

static bool set_number(duckdb_config config, const char *name, size_t number, const char *unit)
{
    char value[32];

    snprintf(value, sizeof(value), "%zu%s", number, unit);
    return number == 0 || duckdb_set_config(config, name, value) == DuckDBSuccess;
}

static bool configure(duckdb_config config, struct engine_limits limits)
{
    char spill[PATH_MAX];
    uint64_t name;

    sqlite3_randomness(sizeof(name), &name);
    snprintf(spill, sizeof(spill), "%s/warpline-fleet-%016" PRIx64, engine_scratch_folder(), name);
    return duckdb_set_config(config, "autoinstall_known_extensions", "false") == DuckDBSuccess &&
           duckdb_set_config(config, "autoload_known_extensions", "false") == DuckDBSuccess &&
           duckdb_set_config(config, "temp_directory", spill) == DuckDBSuccess &&
           set_number(config, "memory_limit", limits.memory_bytes, "B") &&
           set_number(config, "threads", limits.threads, "");
}

int engine_open(struct engine **engine, struct engine_limits limits, struct problem *problem)
{
    duckdb_config config = NULL;
    char *message = NULL;
    int error = 0;

    *engine = calloc(1, sizeof(**engine));
    if (!*engine || duckdb_create_config(&config) != DuckDBSuccess || !configure(config, limits) ||
        duckdb_open_ext(NULL, &(*engine)->database, config, &message) != DuckDBSuccess ||
        duckdb_connect((*engine)->database, &(*engine)->connection) != DuckDBSuccess) {
        error = problem_set(problem, -EIO, "cannot start DuckDB %s: %s", duckdb_library_version(),
                            message ?: "it lacks memory or refuses a setting");
        engine_close(*engine);
        *engine = NULL;
    }
    duckdb_free(message);
    duckdb_destroy_config(&config);
    return error;
}

void engine_close(struct engine *engine)
{
    if (!engine)
        return;
    duckdb_disconnect(&engine->connection);
    duckdb_close(&engine->database);
    free(engine);
}

duckdb_connection engine_connection(const struct engine *engine)
{
    return engine->connection;
}

int engine_query(struct engine *engine, const char *sql, duckdb_result *result,
                 struct problem *problem)
{
    duckdb_result own;
    int error = 0;

    if (duckdb_query(engine->connection, sql, &own) != DuckDBSuccess)
        error = problem_set(problem, -EIO, "%s", duckdb_result_error(&own) ?: "DuckDB failed");
    if (error == 0 && result)
        *result = own;
    else
        duckdb_destroy_result(&own);
    return error;
}

int engine_run(struct engine *engine, struct problem *problem, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (!sql)
        return problem_set(problem, -ENOMEM, "out of memory");

    int error = engine_query(engine, sql, NULL, problem);
    sqlite3_free(sql);
    return error;
}

char *engine_quote(const char *text)
{
    return sqlite3_mprintf("%Q", text);
}
