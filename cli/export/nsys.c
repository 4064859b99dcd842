/*
 * The SQLite export of Nsight Systems. Each table is filled by queries whose columns bear the
 * table's own names. A text that goes to an INTEGER column is stored as its id in StringIds.
 */
#include <errno.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/export/feed.h"
#include "cli/export/formats.h"
#include "cli/export/nsys_strings.h"
#include "nsys_finish.sql.h"
#include "nsys_tables.sql.h"

#define SUFFIX ".sqlite"

static const struct filling {
    const char *table, *query;
    bool only_with_rows; /* scripts take the table as a sign that kernels are missing */
} fillings[] = {
    {"TARGET_INFO_SESSION_START_TIME", .query = "nsys_session"},
    {"TARGET_INFO_GPU", .query = "nsys_gpus"},
    {"PROCESSES", .query = "nsys_processes"},
    {"CUPTI_ACTIVITY_KIND_KERNEL", .query = "nsys_kernels"},
    {"CUPTI_ACTIVITY_KIND_MEMCPY", .query = "nsys_memcpys"},
    {"CUPTI_ACTIVITY_KIND_MEMCPY", .query = "nsys_migrations"},
    {"CUPTI_ACTIVITY_KIND_MEMSET", .query = "nsys_memsets"},
    {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "nsys_graphs", .only_with_rows = true},
    {"CUPTI_ACTIVITY_KIND_RUNTIME", .query = "nsys_calls"},
    {"NVTX_EVENTS", .query = "nsys_ranges"},
    {"CUDA_UM_CPU_PAGE_FAULT_EVENTS", .query = "nsys_cpu_faults"},
    {"CUDA_UM_GPU_PAGE_FAULT_EVENTS", .query = "nsys_gpu_faults"},
    {"CUDA_GPU_MEMORY_USAGE_EVENTS", .query = "nsys_allocations"},
    {"DIAGNOSTIC_EVENT", .query = "nsys_diagnostics"},
};

struct nsys {
    struct feed *feed;
    sqlite3 *db;
    struct nsys_strings *strings;
    const char *table;    /* the one being filled */
    sqlite3_stmt *insert; /* into it; NULL until its first row */
    uint64_t integers;    /* a bit for each of the row's columns that is an INTEGER there */
    bool has_rows[ARRAY_SIZE(fillings)];
    int caveat_error;
};

static int cannot_write(struct nsys *nsys)
{
    const char *name = nsys->feed->options->export_output;
    int status = sqlite3_errcode(nsys->db), cause = 0;

    if (status == SQLITE_IOERR)
        sqlite3_file_control(nsys->db, "main", SQLITE_FCNTL_LAST_ERRNO, &cause);
    if (cause || status == SQLITE_OK)
        return feed_cannot_write(nsys->feed, name, cause ? -cause : -ENOMEM);
    return problem_set(nsys->feed->problem, -EIO, "cannot write %s: %s", name,
                       sqlite3_errmsg(nsys->db));
}

static int execute(struct nsys *nsys, const char *script)
{
    if (!script || sqlite3_exec(nsys->db, script, NULL, NULL, NULL) != SQLITE_OK)
        return cannot_write(nsys);
    return 0;
}

/* Frees a script from sqlite3_mprintf. */
static int execute_made(struct nsys *nsys, char *script)
{
    int error = execute(nsys, script);

    sqlite3_free(script);
    return error;
}

/* Frees a text from sqlite3_mprintf. Returns NULL after a failure. */
static sqlite3_stmt *prepare_made(struct nsys *nsys, char *sql)
{
    sqlite3_stmt *statement = NULL;

    if (sql)
        sqlite3_prepare_v2(nsys->db, sql, -1, &statement, NULL);
    sqlite3_free(sql);
    return statement;
}

/* Repeats `format` with the name of each column, between commas. Free it with sqlite3_free. */
static char *list_columns(sqlite3_stmt *row, const char *format)
{
    sqlite3_str *list = sqlite3_str_new(NULL);

    for (int i = 0; i < sqlite3_column_count(row); i++) {
        sqlite3_str_appendall(list, i ? ", " : "");
        sqlite3_str_appendf(list, format, sqlite3_column_name(row, i));
    }
    return sqlite3_str_finish(list);
}

static int prepare_insert(struct nsys *nsys, sqlite3_stmt *row)
{
    sqlite3_stmt *target = prepare_made(
        nsys, sqlite3_mprintf("SELECT %z FROM %s", list_columns(row, "[%s]"), nsys->table));

    if (!target)
        return cannot_write(nsys);
    nsys->integers = 0;
    for (int i = 0; i < sqlite3_column_count(target); i++)
        if (strcmp(sqlite3_column_decltype(target, i), "INTEGER") == 0)
            nsys->integers |= UINT64_C(1) << i;
    sqlite3_finalize(target);

    nsys->insert =
        prepare_made(nsys, sqlite3_mprintf("INSERT INTO %s (%z) VALUES (%z)", nsys->table,
                                           list_columns(row, "[%s]"), list_columns(row, ":%s")));
    return nsys->insert ? 0 : cannot_write(nsys);
}

static bool bind_column(struct nsys *nsys, sqlite3_stmt *row, int column)
{
    sqlite3_value *value = sqlite3_column_value(row, column);

    if (sqlite3_value_type(value) != SQLITE_TEXT || !(nsys->integers >> column & 1))
        return sqlite3_bind_value(nsys->insert, column + 1, value) == SQLITE_OK;

    const char *bytes = (const char *)sqlite3_value_text(value);
    int64_t id =
        bytes ? nsys_strings_id(nsys->strings, (struct text){bytes, sqlite3_value_bytes(value)})
              : 0;
    return id && sqlite3_bind_int64(nsys->insert, column + 1, id) == SQLITE_OK;
}

static int insert_row(void *context, sqlite3_stmt *row)
{
    struct nsys *nsys = context;
    int error = nsys->insert ? 0 : prepare_insert(nsys, row);

    if (error < 0)
        return error;
    for (int i = 0, count = sqlite3_column_count(row); i < count; i++)
        if (!bind_column(nsys, row, i))
            return cannot_write(nsys);
    sqlite3_step(nsys->insert);
    return sqlite3_reset(nsys->insert) == SQLITE_OK ? 0 : cannot_write(nsys);
}

static int fill_tables(struct nsys *nsys)
{
    int error = 0;

    for (size_t i = 0; error == 0 && i < ARRAY_SIZE(fillings); i++) {
        nsys->table = fillings[i].table;
        nsys->insert = NULL;
        error = feed_each(nsys->feed, fillings[i].query, insert_row, nsys);
        nsys->has_rows[i] = nsys->insert;
        sqlite3_finalize(nsys->insert);
    }
    return error;
}

/* A warning of the analysis, which is about no one process. */
static void add_caveat(void *context, const char *line)
{
    struct nsys *nsys = context;

    if (nsys->caveat_error == 0)
        nsys->caveat_error = execute_made(
            nsys,
            sqlite3_mprintf("INSERT INTO DIAGNOSTIC_EVENT VALUES (0, 1, 3, 2, %Q, NULL)", line));
}

static int finish(struct nsys *nsys)
{
    int error = caveats_tell(nsys->feed->source, add_caveat, nsys, nsys->feed->problem);

    if (error == 0)
        error = nsys->caveat_error ?: execute(nsys, nsys_finish_sql);
    for (size_t i = 0; error == 0 && i < ARRAY_SIZE(fillings); i++)
        if (fillings[i].only_with_rows && !nsys->has_rows[i])
            error = execute_made(nsys, sqlite3_mprintf("DROP TABLE %s", fillings[i].table));
    if (error < 0)
        return error;
    return execute(nsys, "INSERT INTO META_DATA_EXPORT"
                         " VALUES ('EXPORT_PRODUCT_VERSION', '" WARPLINE_VERSION "'); COMMIT");
}

static int create(struct nsys *nsys, const char *path)
{
    if (truncate(path, 0) < 0)
        return feed_cannot_write(nsys->feed, nsys->feed->options->export_output, -errno);
    if (sqlite3_open_v2(path, &nsys->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))
        return cannot_write(nsys);

    int error = execute(nsys, nsys_tables_sql);
    if (error < 0)
        return error;
    nsys->strings = nsys_strings_new(nsys->db);
    return nsys->strings ? 0 : cannot_write(nsys);
}

static int write_database(struct feed *feed, void *path)
{
    struct nsys nsys = {.feed = feed};
    int error = create(&nsys, path);

    if (error == 0)
        error = fill_tables(&nsys);
    if (error == 0)
        error = finish(&nsys);
    nsys_strings_free(nsys.strings);
    sqlite3_close(nsys.db);
    return error;
}

int export_nsys(const struct options *options, const char *path, struct problem *problem)
{
    const struct feed_writer writer = {NS_PER_S, write_database, (void *)path};
    int error = feed_run(options, &writer, problem);

    if (error == 0 && !export_has_suffix(options->export_output, SUFFIX))
        say("nsys reads this file only under a name that ends in " SUFFIX);
    return error;
}
