/* Runs one SQL statement that can only read, and hands its rows to a function, to memory or to the
 * printer. */
#pragma once

#include <sqlite3.h>
#include <stdio.h>

#include "cli/rows.h"
#include "common/problem.h"

/* Returns 0 to go on, or -errno. */
typedef int query_row_fn(void *context, sqlite3_stmt *row);

int query_each(sqlite3 *db, const char *sql, query_row_fn *take, void *context,
               struct problem *problem);

/* The same, with `first` and `last` as the parameters ?1 and ?2 if the statement has them. */
int query_between(sqlite3 *db, const char *sql, int64_t first, int64_t last, query_row_fn *take,
                  void *context, struct problem *problem);

/* Into a zeroed `rows`. Release them after a failure too. */
int query_rows(sqlite3 *db, const char *sql, struct rows *rows, struct problem *problem);

/* Streams the rows, with no units. Returns -EPIPE if the reader of `out` has gone. */
int query_print(sqlite3 *db, const char *sql, FILE *out, enum format format,
                struct problem *problem);

/* Gives the operand itself or, for "-", standard input, which lasts until the next call. */
int query_of_operand(const char *operand, const char **sql, struct problem *problem);
