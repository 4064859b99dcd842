/* The filters as SQL: `chosen_VIEW` for each public view that they apply to. */
#pragma once

#include <sqlite3.h>

#include "cli/options.h"

static inline int64_t window_end(const struct options *filters)
{
    return filters->until_ns ? filters->until_ns : INT64_MAX;
}

/* Appends the SELECT that `table` stands for. Returns false if it is no `chosen_` table. */
bool chosen_write(sqlite3_str *sql, const char *table, const struct options *filters);
