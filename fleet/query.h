/*
 * Runs one read-only query over a fleet's folder, and streams its rows.
 *
 * The query becomes the body of a view. Only a query parses there, so nothing else is ever bound or
 * run.
 */
#pragma once

#include "cli/printer.h"
#include "fleet/engine.h"

struct answer;

/* The tables that `sql` reads must exist: see query_views.h. */
int answer_open(struct answer **answer, struct engine *engine, const char *sql,
                struct problem *problem);

/* Accepts NULL. */
void answer_close(struct answer *answer);

/* Returns 1 with a row's cells, which last until the next call; 0 at the end; or -errno. */
int answer_next(struct answer *answer, const struct cell **cells, struct problem *problem);

struct answer_style {
    enum format format;
    bool with_units;   /* as in cli/listing.h */
    const char *title; /* a line above the rows, or NULL */
    bool omit_empty;   /* print nothing at all if there is no row */
};

/* Prints the rows on standard output. Returns how many, or -errno. */
int64_t answer_print(struct engine *engine, const char *sql, struct answer_style style,
                     struct problem *problem);
