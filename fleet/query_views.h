/*
 * Shows the files of a fleet's folder to DuckDB as one view for each table: its columns, then
 * `date` and `host`, as Trino has them. A table with no files is empty.
 *
 * A folder that cannot be listed is an error, since to pass over it would give wrong totals.
 */
#pragma once

#include "cli/options.h"
#include "fleet/engine.h"

#define DATE_TEXT_SIZE sizeof("2026-03-01")

/* The dates, in UTC, that hold the rows of a window. */
struct dates {
    char first[DATE_TEXT_SIZE], last[DATE_TEXT_SIZE];
};

struct dates dates_of_window(const struct options *options);

/*
 * Makes the views that `sql` names, or all if it names none. Dates outside the options' window are
 * not even listed.
 */
int views_create(struct engine *engine, const struct options *options, const char *sql,
                 struct problem *problem);
