/* A query's whole result in memory, so that no transaction stays open while it is used. */
#pragma once

#include <sqlite3.h>

#include "cli/printer.h"

struct rows {
    int column_count;
    char **names;
    size_t count, capacity;
    sqlite3_value **values; /* row after row */
};

/* Both return 0 or -ENOMEM. Start from a zeroed struct, and name the columns first. */
int rows_name_columns(struct rows *rows, sqlite3_stmt *statement);
int rows_add(struct rows *rows, sqlite3_stmt *row);

/* The value in the column of that name, which must exist. */
sqlite3_value *rows_value(const struct rows *rows, size_t row, const char *column);

/* NULL for SQL's NULL. */
static inline const char *rows_text(const struct rows *rows, size_t row, const char *column)
{
    return (const char *)sqlite3_value_text(rows_value(rows, row, column));
}

static inline int64_t rows_integer(const struct rows *rows, size_t row, const char *column)
{
    return sqlite3_value_int64(rows_value(rows, row, column));
}

/* A table gives units: see listing.h. Returns 0 or -errno. */
int rows_print(const struct rows *rows, FILE *out, enum format format);

/* The same, without the columns after `last`, unless that is NULL. */
int rows_print_through(const struct rows *rows, const char *last, FILE *out, enum format format);

/* Leaves a zeroed struct. */
void rows_release(struct rows *rows);
