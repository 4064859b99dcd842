#include "fleet/ship_scan.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/hash.h"

#define TRANSACTION_ROWS 8192
#define FNV_BASIS UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

int scan_explain(sqlite3 *db, struct problem *problem)
{
    return problem_set(problem, -EIO, "cannot read %s: %s", sqlite3_db_filename(db, "main"),
                       sqlite3_errmsg(db));
}

/* FNV-1a, which must never change: the key outlives the database, and must not show the token. */
static void process_key(sqlite3_context *context, int count, sqlite3_value **values)
{
    uint64_t hash = FNV_BASIS;
    char key[sizeof("0123456789abcdef")];

    for (int i = 0; i < count; i++) {
        const unsigned char *bytes = sqlite3_value_blob(values[i]);
        int size = sqlite3_value_bytes(values[i]);

        for (int at = 0; at <= size; at++)
            hash = (hash ^ (at < size ? bytes[at] : 0)) * FNV_PRIME;
    }
    snprintf(key, sizeof(key), "%016" PRIx64, hash);
    sqlite3_result_text(context, key, sizeof(key) - 1, SQLITE_TRANSIENT);
}

int scan_prepare_database(sqlite3 *db, struct problem *problem)
{
    if (sqlite3_create_function(db, "process_key", -1, SQLITE_UTF8, NULL, process_key, NULL, NULL))
        return scan_explain(db, problem);
    return 0;
}

static bool has_column(const struct fleet_table *table, const char *name)
{
    const struct fleet_column *column = table->columns;

    while (column->name && strcmp(column->name, name) != 0)
        column++;
    return column->name;
}

static void write_query(sqlite3_str *sql, const struct fleet_table *table, bool columns)
{
    bool process = has_column(table, "process_id"), gpu = has_column(table, "gpu");
    const char *owner = process ? "p.token" : gpu ? "g.uuid" : "NULL";
    const char *host = process ? "p.host" : gpu ? "g.host" : ":host";

    if (table->dating == DATED_BY_TIME)
        sqlite3_str_appendf(sql, "SELECT v.%s", table->time_column);
    else
        sqlite3_str_appendf(sql, "SELECT %s", process ? "p.started_ns" : "0");
    sqlite3_str_appendf(sql, " AS dated_ns, %s, %s", table->upkeep.version ?: "NULL", owner);
    for (const struct fleet_column *column = table->columns; columns && column->name; column++)
        sqlite3_str_appendf(sql, column->source ? ", %s" : ", v.\"%w\"",
                            column->source ?: column->name);
    sqlite3_str_appendf(sql, " FROM %s v", table->from ?: table->name);
    if (process)
        sqlite3_str_appendall(sql, " CROSS JOIN process_rows p ON p.id = v.process_id");
    if (gpu)
        sqlite3_str_appendall(sql, " LEFT JOIN gpus g ON g.gpu = v.gpu");
    sqlite3_str_appendf(sql, " WHERE dated_ns BETWEEN :first AND :last AND %s = :host ORDER BY 1",
                        host);
}

static void bind_time(struct scan *scan, const char *name, int64_t ns)
{
    sqlite3_bind_int64(scan->query, sqlite3_bind_parameter_index(scan->query, name), ns);
}

int scan_open(struct scan *scan, const struct scan_source *source, const struct fleet_table *table,
              bool columns, struct problem *problem)
{
    sqlite3_str *sql = sqlite3_str_new(NULL);

    *scan = (struct scan){.table = table};
    write_query(sql, table, columns);

    int status = sqlite3_prepare_v2(source->db, sqlite3_str_value(sql), -1, &scan->query, NULL);
    sqlite3_free(sqlite3_str_finish(sql));
    if (status != SQLITE_OK)
        return scan_explain(source->db, problem);
    sqlite3_bind_text(scan->query, sqlite3_bind_parameter_index(scan->query, ":host"), source->host,
                      -1, SQLITE_STATIC);
    bind_time(scan, ":until", source->until_ns);
    return 0;
}

void scan_close(struct scan *scan)
{
    sqlite3_finalize(scan->query);
    scan->query = NULL;
}

static void restart_at(struct scan *scan, int64_t first_ns)
{
    sqlite3_reset(scan->query);
    bind_time(scan, ":first", first_ns);
    scan->rows_in_transaction = 0;
}

void scan_seek(struct scan *scan, int64_t first_ns, int64_t last_ns)
{
    restart_at(scan, first_ns);
    bind_time(scan, ":last", last_ns);
    scan->rows = 0;
    scan->digest = 0;
}

static uint64_t hash_row(sqlite3_stmt *query)
{
    uint64_t hash = FNV_BASIS;

    for (int i = 0; i < SCAN_FIRST_COLUMN; i++) {
        if (sqlite3_column_type(query, i) == SQLITE_INTEGER) {
            hash = hash_mix(hash, sqlite3_column_int64(query, i));
        } else {
            const void *bytes = sqlite3_column_blob(query, i);

            hash = hash_bytes(hash, bytes, sqlite3_column_bytes(query, i));
        }
    }
    return hash;
}

int scan_next(struct scan *scan, struct problem *problem)
{
    int status = sqlite3_step(scan->query);

    if (status == SQLITE_ROW && scan->rows_in_transaction >= TRANSACTION_ROWS &&
        sqlite3_column_int64(scan->query, 0) > scan->time_ns) {
        restart_at(scan, scan->time_ns + 1);
        status = sqlite3_step(scan->query);
    }
    if (status != SQLITE_ROW)
        return status == SQLITE_DONE ? 0 : scan_explain(sqlite3_db_handle(scan->query), problem);
    scan->time_ns = sqlite3_column_int64(scan->query, 0);
    scan->rows++;
    scan->rows_in_transaction++;
    scan->digest += hash_row(scan->query);
    return 1;
}
