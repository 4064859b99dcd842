#include "collectord/sql.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "collectord/text.h"

#define STATEMENTS_MAX 64
#define RESULT_COLUMNS_MAX 8

struct sql {
    sqlite3 *db;
    bool failed;
    struct problem failure;
    int64_t result[RESULT_COLUMNS_MAX];
    size_t statement_count;
    struct statement {
        const char *text;
        sqlite3_stmt *prepared;
    } statements[STATEMENTS_MAX];
};

struct sql *sql_new(sqlite3 *db)
{
    struct sql *sql = calloc(1, sizeof(*sql));

    if (sql)
        sql->db = db;
    else
        sqlite3_close(db);
    return sql;
}

void sql_free(struct sql *sql)
{
    if (!sql)
        return;
    for (size_t i = 0; i < sql->statement_count; i++)
        sqlite3_finalize(sql->statements[i].prepared);
    sqlite3_close(sql->db);
    free(sql);
}

sqlite3 *sql_database(struct sql *sql)
{
    return sql->db;
}

static void fail(struct sql *sql, const char *cause)
{
    if (!sql->failed)
        problem_set(&sql->failure, -EIO, "cannot write to %s: %s",
                    sqlite3_db_filename(sql->db, "main"), cause);
    sql->failed = true;
}

void sql_fail_for_memory(struct sql *sql)
{
    fail(sql, sqlite3_errstr(SQLITE_NOMEM));
}

static sqlite3_stmt *prepare(struct sql *sql, const char *text)
{
    sqlite3_stmt *prepared;

    for (size_t i = 0; i < sql->statement_count; i++) {
        if (sql->statements[i].text == text)
            return sql->statements[i].prepared;
    }
    if (sqlite3_prepare_v3(sql->db, text, -1, SQLITE_PREPARE_PERSISTENT, &prepared, NULL)) {
        fail(sql, sqlite3_errmsg(sql->db));
        return NULL;
    }
    assert(sql->statement_count < STATEMENTS_MAX);
    assert(sqlite3_column_count(prepared) <= RESULT_COLUMNS_MAX);
    sql->statements[sql->statement_count++] = (struct statement){text, prepared};
    return prepared;
}

static int bind(sqlite3_stmt *statement, int position, const struct sql_value *value)
{
    char *text;

    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, position, value->integer);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, position, value->bytes, value->size, SQLITE_STATIC);
    case SQLITE_TEXT:
        text = text_clean(value->bytes, value->size);
        return text ? sqlite3_bind_text(statement, position, text, -1, free) : SQLITE_NOMEM;
    default:
        return sqlite3_bind_null(statement, position);
    }
}

static const int64_t *step(struct sql *sql, sqlite3_stmt *statement)
{
    int status = sqlite3_step(statement);

    if (status == SQLITE_ROW) {
        for (int i = 0; i < sqlite3_column_count(statement); i++)
            sql->result[i] = sqlite3_column_int64(statement, i);
    } else if (status != SQLITE_DONE) {
        fail(sql, sqlite3_errmsg(sql->db));
    }
    sqlite3_reset(statement);
    return status == SQLITE_ROW ? sql->result : NULL;
}

static const int64_t *run(struct sql *sql, const char *text, const struct sql_value *values,
                          size_t count)
{
    sqlite3_stmt *statement = sql->failed ? NULL : prepare(sql, text);

    if (!statement)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        int status = bind(statement, (int)i + 1, &values[i]);

        if (status != SQLITE_OK) {
            fail(sql, sqlite3_errstr(status));
            return NULL;
        }
    }
    return step(sql, statement);
}

const int64_t *sql_run(struct sql *sql, const char *text, const struct sql_value *values,
                       size_t count)
{
    if (sqlite3_get_autocommit(sql->db))
        run(sql, "BEGIN IMMEDIATE", NULL, 0);
    return run(sql, text, values, count);
}

int64_t sql_inserted(struct sql *sql)
{
    return sqlite3_last_insert_rowid(sql->db);
}

bool sql_changed(struct sql *sql)
{
    return sqlite3_changes(sql->db) > 0;
}

bool sql_has_failed(const struct sql *sql)
{
    return sql->failed;
}

int sql_commit(struct sql *sql, struct problem *problem)
{
    if (!sqlite3_get_autocommit(sql->db))
        run(sql, "COMMIT", NULL, 0);
    if (!sql->failed)
        return 0;
    sqlite3_exec(sql->db, "ROLLBACK", NULL, NULL, NULL);
    sql->failed = false;
    *problem = sql->failure;
    return -EIO;
}

struct sql_value sql_string(const char *string)
{
    return sql_text(string, strlen(string));
}
