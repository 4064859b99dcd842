/*
 * Runs the store's statements, each prepared once, inside one transaction at a time.
 *
 * The first statement opens the transaction. The first failure sticks: later statements do nothing,
 * and sql_commit rolls back and reports it. So callers check nothing, and write errors have one
 * place where they are handled.
 */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

#include "common/problem.h"

struct sql;

struct sql_value {
    int type; /* SQLITE_INTEGER, SQLITE_TEXT, SQLITE_BLOB or SQLITE_NULL */
    int64_t integer;
    const void *bytes;
    size_t size;
};

/* Takes over `db`, and closes it on failure. */
struct sql *sql_new(sqlite3 *db);
void sql_free(struct sql *sql);
sqlite3 *sql_database(struct sql *sql);

/*
 * Runs a statement, whose text must outlive `sql`. Returns its first row as integers, good until
 * the next statement, or NULL if it gave none.
 */
const int64_t *sql_run(struct sql *sql, const char *text, const struct sql_value *values,
                       size_t count);

#define SQL_VALUES(...) \
    (const struct sql_value[]){__VA_ARGS__}, ARRAY_SIZE(((const struct sql_value[]){__VA_ARGS__}))
#define SQL_RUN(sql, text, ...) sql_run(sql, text, SQL_VALUES(__VA_ARGS__))

/* The first value of a statement that has no parameters. */
int64_t sql_integer(struct sql *sql, const char *text, int64_t otherwise);

/* For a statement with many rows: call sql_next on it until that gives NULL. */
sqlite3_stmt *sql_start(struct sql *sql, const char *text, const struct sql_value *values,
                        size_t count);
const int64_t *sql_next(struct sql *sql, sqlite3_stmt *statement);

/* The rowid of the last INSERT. */
int64_t sql_inserted(struct sql *sql);

/* How many rows the last INSERT, UPDATE or DELETE touched. */
int64_t sql_changed(struct sql *sql);

/* Dooms the transaction. `status` is SQLite's, and its own words stand in for a NULL `cause`. */
void sql_fail(struct sql *sql, int status, const char *cause);

/* Dooms the transaction, because something that belongs in it could not be allocated. */
void sql_fail_for_memory(struct sql *sql);

bool sql_has_failed(const struct sql *sql);

/*
 * Returns 0, or -EIO once everything since the last commit is undone. For a corrupt file that is
 * -EUCLEAN, and no statement runs again.
 */
int sql_commit(struct sql *sql, struct problem *problem);

static inline struct sql_value sql_null(void)
{
    return (struct sql_value){.type = SQLITE_NULL};
}

/* Unsigned values past INT64_MAX keep their bits. */
static inline struct sql_value sql_int(uint64_t integer)
{
    return (struct sql_value){.type = SQLITE_INTEGER, .integer = (int64_t)integer};
}

/* NULL for 0. */
static inline struct sql_value sql_nonzero(uint64_t integer)
{
    return integer ? sql_int(integer) : sql_null();
}

static inline struct sql_value sql_blob(const void *bytes, size_t size)
{
    return (struct sql_value){.type = SQLITE_BLOB, .bytes = bytes, .size = size};
}

/* Any bytes: every text is made valid UTF-8 on its way in. */
static inline struct sql_value sql_text(const void *bytes, size_t size)
{
    return (struct sql_value){.type = SQLITE_TEXT, .bytes = bytes, .size = size};
}

/* A text that is NULL when empty. */
static inline struct sql_value sql_label(const void *bytes, size_t size)
{
    return size ? sql_text(bytes, size) : sql_null();
}

struct sql_value sql_string(const char *string);
