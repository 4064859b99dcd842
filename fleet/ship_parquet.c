#include "fleet/ship_parquet.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/path.h"

#define MEMORY_BYTES (512 * MIB)

#define FILE_OF_FD "'/proc/self/fd/%d'"
#define FROM_FD "FROM read_parquet(" FILE_OF_FD ") %s"
#define TO_FD                                                                             \
    " TO " FILE_OF_FD " (FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE_BYTES '32MB', " \
    "USE_TMP_FILE false)"

static void bind_scan(duckdb_bind_info info)
{
    const struct parquet *parquet = duckdb_bind_get_extra_info(info);

    for (const struct fleet_column *column = parquet->scan->table->columns; column->name;
         column++) {
        duckdb_logical_type type = duckdb_create_logical_type(
            column->type == FLEET_TEXT ? DUCKDB_TYPE_VARCHAR : DUCKDB_TYPE_BIGINT);

        duckdb_bind_add_result_column(info, column->name, type);
        duckdb_destroy_logical_type(&type);
    }
}

static void start_scan(duckdb_init_info info)
{
    struct parquet *parquet = duckdb_init_get_extra_info(info);

    parquet->scan_ended = false;
}

static void copy_cell(duckdb_vector vector, idx_t row, enum fleet_type type, sqlite3_value *value)
{
    if (sqlite3_value_type(value) == SQLITE_NULL) {
        duckdb_vector_ensure_validity_writable(vector);
        duckdb_validity_set_row_invalid(duckdb_vector_get_validity(vector), row);
    } else if (type == FLEET_TEXT) {
        const char *text = (const char *)sqlite3_value_text(value);

        duckdb_vector_assign_string_element_len(vector, row, text, sqlite3_value_bytes(value));
    } else {
        ((int64_t *)duckdb_vector_get_data(vector))[row] = sqlite3_value_int64(value);
    }
}

static void copy_row(duckdb_data_chunk chunk, idx_t row, const struct scan *scan)
{
    for (int i = 0; scan->table->columns[i].name; i++)
        copy_cell(duckdb_data_chunk_get_vector(chunk, i), row, scan->table->columns[i].type,
                  sqlite3_column_value(scan->query, SCAN_FIRST_COLUMN + i));
}

static void fill_chunk(duckdb_function_info info, duckdb_data_chunk chunk)
{
    struct parquet *parquet = duckdb_function_get_extra_info(info);
    struct problem problem;
    idx_t rows = 0;

    while (!parquet->scan_ended && rows < duckdb_vector_size()) {
        int found = scan_next(parquet->scan, &problem);

        parquet->scan_ended = found <= 0;
        if (found > 0)
            copy_row(chunk, rows++, parquet->scan);
        if (found < 0)
            duckdb_function_set_error(info, problem.message);
    }
    duckdb_data_chunk_set_size(chunk, rows);
}

static int add_scan_function(struct parquet *parquet, struct problem *problem)
{
    duckdb_table_function function = duckdb_create_table_function();

    duckdb_table_function_set_name(function, "node_rows");
    duckdb_table_function_set_extra_info(function, parquet, NULL);
    duckdb_table_function_set_bind(function, bind_scan);
    duckdb_table_function_set_init(function, start_scan);
    duckdb_table_function_set_function(function, fill_chunk);

    duckdb_state state =
        duckdb_register_table_function(engine_connection(parquet->engine), function);
    duckdb_destroy_table_function(&function);
    return state == DuckDBSuccess ? 0 : problem_set(problem, -EIO, "DuckDB refuses a function");
}

/* One thread, which is the caller's: the node's cores belong to its jobs. */
static int start(struct parquet *parquet, struct problem *problem)
{
    if (parquet->engine)
        return 0;

    int error = engine_open(&parquet->engine, (struct engine_limits){MEMORY_BYTES, 1}, problem);
    if (error < 0)
        return error;
    /* A descriptor's path names one file after another. Before version 1.3 there is no cache. */
    engine_run(parquet->engine, problem, "SET enable_external_file_cache = false");
    error = engine_run(parquet->engine, problem, "SET preserve_insertion_order = false");
    return error < 0 ? error : add_scan_function(parquet, problem);
}

void parquet_close(struct parquet *parquet)
{
    engine_close(parquet->engine);
    parquet->engine = NULL;
}

static int create_nameless(struct problem *problem)
{
    char path[PATH_MAX];
    int fd = path_format(path, "%s/warpline-ship-XXXXXX", engine_scratch_folder());

    if (fd == 0 && (fd = mkstemp(path)) < 0)
        fd = -errno;
    if (fd < 0)
        return problem_set(problem, fd, "cannot create a temporary file in %s: %s",
                           engine_scratch_folder(), strerror(-fd));
    unlink(path);
    return fd;
}

int parquet_write(struct parquet *parquet, struct scan *scan, const char *host,
                  struct problem *problem)
{
    struct problem cause;
    int error = start(parquet, problem);
    int fd = error < 0 ? error : create_nameless(problem);

    parquet->scan = scan;
    if (fd < 0 || engine_run(parquet->engine, &cause,
                             "COPY (SELECT *, %Q AS host FROM node_rows())" TO_FD, host, fd) == 0)
        return fd;
    close(fd);
    return problem_set(problem, -EIO, "cannot make a file of %s in %s: %s", scan->table->name,
                       engine_scratch_folder(), cause.message);
}

int parquet_note_processes(struct parquet *parquet, struct scan *scan, struct problem *problem)
{
    parquet->scan = scan;
    return engine_run(parquet->engine, problem,
                      "CREATE OR REPLACE TABLE known AS SELECT process_key FROM node_rows()");
}

static void write_merge(sqlite3_str *sql, const struct fleet_upkeep *upkeep, int new_fd, int old_fd)
{

    sqlite3_str_appendf(sql, FROM_FD, old_fd, "o WHERE NOT EXISTS (");
    sqlite3_str_appendf(sql, FROM_FD, new_fd, "n");
    sqlite3_str_appendf(sql, " WHERE %s AND NOT (%s))", upkeep->replaces,
                        upkeep->behind ?: "false");
    if (upkeep->lapses)
        sqlite3_str_appendf(sql, " AND NOT (%s AND o.process_key IN (FROM known))", upkeep->lapses);
    sqlite3_str_appendall(sql, " UNION ALL BY NAME ");
    sqlite3_str_appendf(sql, FROM_FD, new_fd, "n");
    if (upkeep->behind) {
        sqlite3_str_appendall(sql, " WHERE NOT EXISTS (");
        sqlite3_str_appendf(sql, FROM_FD, old_fd, "o");
        sqlite3_str_appendf(sql, " WHERE %s AND (%s))", upkeep->replaces, upkeep->behind);
    }
}

int parquet_merge(struct parquet *parquet, const struct fleet_table *table, int new_fd, int old_fd,
                  struct problem *problem)
{
    int fd = create_nameless(problem);

    if (fd < 0)
        return fd;

    sqlite3_str *sql = sqlite3_str_new(NULL);
    write_merge(sql, &table->upkeep, new_fd, old_fd);
    if (engine_run(parquet->engine, problem, "COPY (%z)" TO_FD, sqlite3_str_finish(sql), fd) == 0)
        return fd;
    close(fd);
    return -EBADMSG;
}
