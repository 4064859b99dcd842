/*
 * Turns a query of schema/reports/ into one statement, which is both run and shown to the user.
 *
 * A query names as a table, after FROM, JOIN or IN:
 *   - any other query, by its file's name;
 *   - `chosen_VIEW`: the rows of a public view that pass the filters. A view with a span gains
 *     from_ns, to_ns and inside_ns, which are its start, end and duration clipped to the window.
 * These become common table expressions, ahead of the query's own.
 *
 * It names as values :since, :until, :limit, :now and :gpu (-1 for all), and the caller's own
 * parameters. The numbers are written in their place.
 */
#pragma once

#include "cli/options.h"

struct parameter {
    const char *name; /* with no colon; NULL ends a list */
    int64_t value;
};

/*
 * `parameters` may be NULL, and overrides the usual ones. Free the result with sqlite3_free.
 * Returns 0, -ENOENT for an unknown query or parameter, or -ENOMEM.
 */
int compose_query(const char *name, const struct options *filters,
                  const struct parameter *parameters, char **sql, struct problem *problem);
