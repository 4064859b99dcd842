#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "schema/database.h"
#include "schema/migrate.h"
#include "tests/unit/collectord/support.h"

#define ODD_NAME "file:a b?mode=ro#%41.db"

static const char *const steps[] = {
    "CREATE TABLE t (us); INSERT INTO t VALUES (7)",
    "CREATE TABLE u AS SELECT us * 1000 AS ns FROM t; DROP TABLE t; ALTER TABLE u RENAME TO t",
    "UPDATE t SET ns = ns + 1",
    "UPDATE t SET missing = 0",
};
static const struct schema first = {steps, 1, "CREATE VIEW v AS SELECT us AS x FROM t"};
static const struct schema third = {steps, 3, "CREATE VIEW v AS SELECT ns AS x FROM t"};
static const struct schema broken = {steps, 4, ""};

static struct problem problem;

static sqlite3 *open_at(const struct schema *schema)
{
    sqlite3 *db;

    assert_int_equal(sqlite3_open(":memory:", &db), SQLITE_OK);
    assert_int_equal(schema_migrate(db, schema, &problem), 0);
    return db;
}

static void close_at(sqlite3 *db, int version, int64_t value)
{
    assert_int_equal(schema_version_of(db), version);
    assert_int_equal(query_integer(db, "SELECT x FROM v"), value);
    sqlite3_close(db);
}

static void each_missing_migration_runs_once(UNUSED void **state)
{
    sqlite3 *db = open_at(&first);

    assert_int_equal(schema_migrate(db, &third, &problem), 0);
    assert_int_equal(schema_migrate(db, &third, &problem), 0);
    close_at(db, 3, 7001);
}

static void a_failed_migration_undoes_those_before_it(UNUSED void **state)
{
    sqlite3 *db = open_at(&first);

    assert_int_equal(schema_migrate(db, &broken, &problem), -EIO);
    assert_string_equal(problem.message, "no such column: missing");
    close_at(db, 1, 7);
}

static void a_newer_schema_is_left_alone(UNUSED void **state)
{
    sqlite3 *db = open_at(&third);

    assert_int_equal(schema_migrate(db, &first, &problem), -EPROTONOSUPPORT);
    close_at(db, 3, 7001);
}

static sqlite3 *create(const char *path)
{
    sqlite3 *db;

    close(creat(path, 0600));
    assert_int_equal(database_open_writer(path, &db, &problem), 0);
    execute(db, "INSERT INTO diagnostic_rows VALUES (1, 42, 'note')");
    return db;
}

static void assert_readable(const char *path, size_t files)
{
    sqlite3 *db;

    assert_int_equal(database_open_reader(path, &db, &problem), 0);
    assert_int_equal(query_integer(db, "SELECT time_ns FROM diagnostics"), 42);
    assert_int_equal(query_integer(db, "PRAGMA page_size"), DATABASE_PAGE_SIZE);
    assert_int_equal(query_integer(db, "PRAGMA auto_vacuum"), 2);
    assert_true(sqlite3_db_readonly(db, "main"));
    sqlite3_close(db);
    assert_int_equal(count_files(), files);
}

static void a_stopped_database_keeps_its_wal_until_made_plain(UNUSED void **state)
{
    sqlite3_close(create(ODD_NAME));
    assert_int_equal(count_files(), 3);
    assert_readable(ODD_NAME, 3);
    assert_int_equal(database_make_plain(ODD_NAME, &problem), 0);
    assert_readable(ODD_NAME, 1);
}

static void reading_a_copy_leaves_nothing_beside_it(UNUSED void **state)
{
    sqlite3_close(create("t.db"));
    unlink("t.db-wal");
    unlink("t.db-shm");
    assert_readable("t.db", 1);
}

static void assert_refused(const char *path, int error, const char *words)
{
    size_t files = count_files();
    sqlite3 *db;

    assert_int_equal(database_open_reader(path, &db, &problem), error);
    assert_null(db);
    assert_non_null(strstr(problem.message, words));
    assert_int_equal(database_make_plain(path, &problem), error);
    assert_int_equal(count_files(), files);
}

static void a_reader_says_what_is_wrong(UNUSED void **state)
{
    sqlite3 *writer = create("newer.db");

    execute(writer, "PRAGMA user_version = 99"); /* so far, only in the WAL */
    close(creat("empty", 0600));
    assert_refused("newer.db", -EPROTONOSUPPORT, "newer schema (version 99)");
    assert_refused("empty", -EINVAL, "empty is not a Warpline database");
    assert_refused("two\nlines", -ENOENT, "two lines: No such file");
    assert_refused(".", -EISDIR, "is a folder");
    sqlite3_close(writer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_missing_migration_runs_once),
        cmocka_unit_test(a_failed_migration_undoes_those_before_it),
        cmocka_unit_test(a_newer_schema_is_left_alone),
        TEST_IN_FOLDER(a_stopped_database_keeps_its_wal_until_made_plain),
        TEST_IN_FOLDER(reading_a_copy_leaves_nothing_beside_it),
        TEST_IN_FOLDER(a_reader_says_what_is_wrong),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
