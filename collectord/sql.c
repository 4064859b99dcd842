#include "collectord/sql.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "collectord/text.h"
#include "common/hash.h"

#define STATEMENTS_MAX 512
#define RESULT_COLUMNS_MAX 8

struct sql {
    sqlite3 *db;
    bool failed;
    bool corrupt;
    struct problem failure;
    int64_t result[RESULT_COLUMNS_MAX];
    size_t statement_count;
    struct statement {
        const char *text;
        sqlite3_stmt *prepared;
    } statements[STATEMENTS_MAX]; /* hashed by the address of the text */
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
    for (size_t i = 0; i < STATEMENTS_MAX; i++)
        sqlite3_finalize(sql->statements[i].prepared);
    sqlite3_close(sql->db);
    free(sql);
}

sqlite3 *sql_database(struct sql *sql)
{
    return sql->db;
}

void sql_fail(struct sql *sql, int status, const char *cause)
{
    if (!sql->failed)
        problem_set(&sql->failure, -EIO, "cannot write to %s: %s",
                    sqlite3_db_filename(sql->db, "main"), cause ? cause : sqlite3_errstr(status));
    sql->failed = true;
    sql->corrupt |= status == SQLITE_CORRUPT || status == SQLITE_NOTADB;
}

void sql_fail_for_memory(struct sql *sql)
{
    sql_fail(sql, SQLITE_NOMEM, NULL);
}

static sqlite3_stmt *prepare(struct sql *sql, const char *text)
{
    size_t slot = hash_mix(0, (uintptr_t)text) % STATEMENTS_MAX;
    sqlite3_stmt *prepared;

    for (; sql->statements[slot].text; slot = (slot + 1) % STATEMENTS_MAX) {
        if (sql->statements[slot].text == text)
            return sql->statements[slot].prepared;
    }

    int status = sqlite3_prepare_v3(sql->db, text, -1, SQLITE_PREPARE_PERSISTENT, &prepared, NULL);
    if (status != SQLITE_OK) {
        sql_fail(sql, status, sqlite3_errmsg(sql->db));
        return NULL;
    }
    sql->statement_count++;
    assert(sql->statement_count < STATEMENTS_MAX);
    assert(sqlite3_column_count(prepared) <= RESULT_COLUMNS_MAX);
    sql->statements[slot] = (struct statement){text, prepared};
    return prepared;
}

/* Nearly every text is, and then needs neither cleaning nor a copy. */
static bool is_ascii(const uint8_t *bytes, size_t size)
{
    uint8_t seen = 0;

    for (size_t i = 0; i < size; i++)
        seen |= bytes[i];
    return size > 0 && seen < 0x80 && !memchr(bytes, '\0', size);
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
        if (is_ascii(value->bytes, value->size))
            return sqlite3_bind_text(statement, position, value->bytes, (int)value->size,
                                     SQLITE_STATIC);
        text = text_clean(value->bytes, value->size);
        return text ? sqlite3_bind_text(statement, position, text, -1, free) : SQLITE_NOMEM;
    default:
        return sqlite3_bind_null(statement, position);
    }
}

const int64_t *sql_next(struct sql *sql, sqlite3_stmt *statement)
{
    int status = statement ? sqlite3_step(statement) : SQLITE_DONE;

    if (status == SQLITE_ROW) {
        for (int i = 0; i < sqlite3_column_count(statement); i++)
            sql->result[i] = sqlite3_column_int64(statement, i);
        return sql->result;
    }
    if (status != SQLITE_DONE)
        sql_fail(sql, status, sqlite3_errmsg(sql->db));
    sqlite3_reset(statement);
    return NULL;
}

static sqlite3_stmt *start(struct sql *sql, const char *text, const struct sql_value *values,
                           size_t count)
{
    sqlite3_stmt *statement = sql->failed ? NULL : prepare(sql, text);

    for (size_t i = 0; statement && i < count; i++) {
        int status = bind(statement, (int)i + 1, &values[i]);

        if (status != SQLITE_OK) {
            sql_fail(sql, status, NULL);
            return NULL;
        }
    }
    return statement;
}

sqlite3_stmt *sql_start(struct sql *sql, const char *text, const struct sql_value *values,
                        size_t count)
{
    if (sqlite3_get_autocommit(sql->db))
        sql_next(sql, start(sql, "BEGIN IMMEDIATE", NULL, 0));
    return start(sql, text, values, count);
}

const int64_t *sql_run(struct sql *sql, const char *text, const struct sql_value *values,
                       size_t count)
{
    sqlite3_stmt *statement = sql_start(sql, text, values, count);
    const int64_t *row = sql_next(sql, statement);

    if (row)
        sqlite3_reset(statement);
    return row;
}

int64_t sql_integer(struct sql *sql, const char *text, int64_t otherwise)
{
    const int64_t *row = sql_run(sql, text, NULL, 0);

    return row ? row[0] : otherwise;
}

int64_t sql_inserted(struct sql *sql)
{
    return sqlite3_last_insert_rowid(sql->db);
}

int64_t sql_changed(struct sql *sql)
{
    return sql->failed ? 0 : sqlite3_changes(sql->db);
}

bool sql_has_failed(const struct sql *sql)
{
    return sql->failed;
}

int sql_commit(struct sql *sql, struct problem *problem)
{
    if (!sqlite3_get_autocommit(sql->db))
        sql_run(sql, "COMMIT", NULL, 0);
    if (!sql->failed)
        return 0;
    sqlite3_exec(sql->db, "ROLLBACK", NULL, NULL, NULL);
    sql->failed = sql->corrupt;
    *problem = sql->failure;
    return sql->corrupt ? -EUCLEAN : -EIO;
}

struct sql_value sql_string(const char *string)
{
    return sql_text(string, strlen(string));
}
