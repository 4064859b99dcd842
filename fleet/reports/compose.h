/*
 * Joins .sql files of this folder into one statement, which DuckDB and Trino both run as it is.
 *
 * Every file but the last holds common table expressions, and the last the SELECT. In place of
 * these names, the options are written:
 *   :since, :until           the window, in nanoseconds
 *   :first_date, :last_date  the partitions that hold it
 *   :chosen_job              a condition on the column `job`
 *   :limit
 * Trino has no exact median, so `:median(VALUE; COUNT; COLUMNS)` stands for a window function: the
 * lower middle VALUE of the rows with equal COLUMNS, where the column COUNT says how many they are.
 *
 * The two engines give equal rows because only integers are summed, and a quotient has a DOUBLE in
 * it and is floored before a cast. Both may compute a table expression anew for each use.
 */
#pragma once

#include "cli/options.h"

#define PARTS_MAX 4

/* `parts` names files, up to the first NULL. Free the result with sqlite3_free; NULL on failure. */
char *fleet_compose(const char *const parts[PARTS_MAX], const struct options *options);
