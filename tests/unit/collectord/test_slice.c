#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "schema/migrate.h"
#include "schema/slice.h"
#include "schema/slice_plan.h"
#include "tests/unit/collectord/support.h"

static struct problem problem;

static sqlite3 *open_source(void)
{
    sqlite3 *db;

    assert_int_equal(sqlite3_open("source.db", &db), SQLITE_OK);
    execute(db, "PRAGMA synchronous = OFF");
    assert_int_equal(schema_migrate(db, &warpline_schema, &problem), 0);
    return db;
}

static struct slice_file *open_file(void)
{
    struct slice_file *file;

    close(creat("slice.db", 0600));

    char *path = realpath("slice.db", NULL);
    assert_int_equal(slice_file_open(path, &file, &problem), 0);
    free(path);
    return file;
}

static int check_planned(UNUSED void *context, UNUSED int count, char **values, UNUSED char **names)
{
    bool planned = slice_plan_find(values[0]);

    for (size_t i = 0; i < slice_plan_size; i++)
        planned |= slice_plan[i].action == SLICE_REMAKE && !strcmp(slice_plan[i].table, values[0]);
    if (!planned)
        fail_msg("schema/slice_plan.c does not say what a slice does with %s", values[0]);
    return 0;
}

static void every_table_is_in_the_plan(UNUSED void **state)
{
    sqlite3 *db = open_source();

    assert_int_equal(
        sqlite3_exec(
            db, "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'",
            check_planned, NULL, NULL),
        SQLITE_OK);
    sqlite3_close(db);
}

struct tap {
    sqlite3 *source;
    struct slice_file *file;
    size_t largest;
};

static int watch(void *context, const struct slice_piece *piece, struct problem *cause)
{
    struct tap *tap = context;

    for (sqlite3_stmt *next = NULL; (next = sqlite3_next_stmt(tap->source, next));)
        assert_false(sqlite3_stmt_busy(next));
    if (piece->size > tap->largest)
        tap->largest = piece->size;
    return slice_file_add(tap->file, piece, cause);
}

/* Cuts a slice of what the script makes, and returns it open. */
static sqlite3 *cut(const char *script, const struct slice_filter *filter, struct tap *tap)
{
    struct slice_totals totals;
    sqlite3 *db;

    *tap = (struct tap){.source = open_source(), .file = open_file()};
    execute(tap->source, script);
    assert_int_equal(slice_read(tap->source, filter, watch, tap, &problem), 0);
    assert_int_equal(slice_file_finish(tap->file, &totals, &problem), 0);
    slice_file_close(tap->file);
    assert_int_equal(sqlite3_close(tap->source), SQLITE_OK);
    assert_int_equal(sqlite3_open("slice.db", &db), SQLITE_OK);
    return db;
}

static void pieces_are_small_and_come_outside_a_transaction(UNUSED void **state)
{
    static const char script[] =
        "INSERT INTO process_rows (id, uid, token, host, pid, heard_ns, started_ns) "
        "VALUES (1, 7, 'a', 'h', 1, 1, 1);"
        "CREATE TEMP VIEW n AS WITH c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c "
        "LIMIT 10000) SELECT i FROM c;"
        "INSERT INTO texts SELECT i, 77, printf('%2000d', i) FROM n LIMIT 5001;"
        "INSERT INTO nvtx_range_rows (start_ns, process_id, serial, range_id, kind, thread_id, "
        "name)"
        "SELECT 5, 1, i, 0, 0, 0, 1 + i % 5000 FROM n";
    struct tap tap;
    sqlite3 *db = cut(script, &SLICE_EVERYTHING, &tap);

    assert_in_range(tap.largest, 1, MIB + 2000);
    assert_int_equal(query_integer(db, "SELECT count(name) FROM nvtx_ranges"), 10000);
    assert_int_equal(query_integer(db, "SELECT count(DISTINCT name) FROM nvtx_ranges"), 5000);
    assert_int_equal(query_integer(db, "SELECT count(*) FROM texts WHERE used_ns != 77"), 5000);
    assert_int_equal(query_integer(db, "SELECT count(*) FROM texts"), 5000);
    sqlite3_close(db);
}

static void samples_are_of_the_owners_gpus_while_it_had_them(UNUSED void **state)
{
    static const char script[] =
        "INSERT INTO process_rows (id, uid, token, host, pid, heard_ns, started_ns, ended_ns) "
        "VALUES"
        "(1, 7, 'a', 'h', 1, 1, 2, 5), (2, 7, 'b', 'h', 1, 1, 3, 3), (3, 7, 'c', 'h', 1, 1, 8, "
        "NULL),"
        "(4, 7, 'd', 'h', 1, 1, 6, 7), (5, 8, 'e', 'h', 1, 1, 1, 9);"
        "INSERT INTO gpu_usage_rows SELECT 0, id, id = 4, 0, 0, 0, 0, 0, 0, 0, 0 FROM process_rows;"
        "WITH t(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM t WHERE i < 9), g(n) AS (VALUES (0), "
        "(1), (2))"
        "INSERT INTO gpu_sample_rows (time_ns, gpu) SELECT i, n FROM t, g";
    static const char times[] = "SELECT group_concat(time_ns, '') FROM (SELECT time_ns FROM "
                                "gpu_samples ORDER BY gpu, time_ns)";
    struct slice_filter filter = SLICE_EVERYTHING;
    struct tap tap;

    filter.uid = 7;

    sqlite3 *db = cut(script, &filter, &tap);
    assert_int_equal(query_integer(db, times), 23458967); /* 2 to 5, 8 and 9; then 6 and 7 */
    assert_int_equal(query_integer(db, "SELECT count(*) FROM gpu_usage"), 4);
    sqlite3_close(db);
}

static void rows_of_many_processes_are_counted(UNUSED void **state)
{
    static const char script[] =
        "WITH c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c LIMIT 3000) "
        "INSERT INTO process_rows (id, uid, token, host, pid, heard_ns, started_ns) "
        "SELECT i, 7, i, 'h', 1, 1, 1 FROM c;"
        "INSERT INTO tally_rows SELECT id, 10, 5, 5, 0, 0 FROM process_rows;"
        "WITH t(i) AS (VALUES (1), (2), (3)) INSERT INTO nvtx_range_rows "
        "SELECT i, id, i, id, 0, 0, 0, NULL, NULL FROM t, process_rows WHERE i <= id % 4";
    static const char right[] =
        "SELECT count(*) FROM record_counts WHERE stored = process_id % 4 AND stored + evicted = 5";
    struct tap tap;
    sqlite3 *db = cut(script, &SLICE_EVERYTHING, &tap);

    assert_int_equal(query_integer(db, right), 3000);
    assert_int_equal(query_integer(db, "SELECT oldest_ns FROM coverage"), 1);
    assert_int_equal(query_integer(db, "SELECT newest_ns FROM coverage"), 3 + 2999);
    assert_int_equal(query_integer(db, "SELECT max_duration_ns FROM coverage"), 2999);
    sqlite3_close(db);
}

static void malformed_pieces_are_refused(UNUSED void **state)
{
    static const uint8_t types[] = {SQLITE_INTEGER, SQLITE_INTEGER, SQLITE_TEXT};
    static const int64_t numbers[] = {1, 2, 3};
    const uint8_t *text = (const uint8_t *)"abc";
    const struct slice_piece pieces[] = {
        {"sqlite_master", 3, types, numbers, 3, text},
        {"diagnostic_rows", 2, types, numbers, 3, text},
        {"diagnostic_rows", 3, types, numbers, 2, text},
        {"diagnostic_rows", 3, text, numbers, 3, text},
    };
    struct slice_file *file = open_file();

    for (size_t i = 0; i < ARRAY_SIZE(pieces); i++)
        assert_int_equal(slice_file_add(file, &pieces[i], &problem), -EPROTO);
    slice_file_close(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_FOLDER(every_table_is_in_the_plan),
        TEST_IN_FOLDER(pieces_are_small_and_come_outside_a_transaction),
        TEST_IN_FOLDER(samples_are_of_the_owners_gpus_while_it_had_them),
        TEST_IN_FOLDER(rows_of_many_processes_are_counted),
        TEST_IN_FOLDER(malformed_pieces_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
