/* Runs one SQL statement that can only read, and hands its rows to a function or to the printer. */
#pragma once

#include <sqlite3.h>
#include <stdio.h>

#include "cli/printer.h"
#include "common/problem.h"

enum query_flags {
    /* A table gives units: columns named *_ns are durations, *bytes sizes and *share fractions. */
    QUERY_UNITS = 1 << 0,
    /* One table among others: a blank line goes before it, and with no rows it is left out. */
    QUERY_SECTION = 1 << 1,
};

/* Returns 0 to go on, or -errno. */
typedef int query_row_fn(void *context, sqlite3_stmt *row);

int query_each(sqlite3 *db, const char *sql, query_row_fn *take, void *context,
               struct problem *problem);

/* The same, with `first` and `last` as the parameters ?1 and ?2 if the statement has them. */
int query_between(sqlite3 *db, const char *sql, int64_t first, int64_t last, query_row_fn *take,
                  void *context, struct problem *problem);

/* Returns -EPIPE if the reader of `out` has gone. */
int query_print(sqlite3 *db, const char *sql, FILE *out, enum format format, unsigned flags,
                struct problem *problem);
