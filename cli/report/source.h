/*
 * A database that reports are read from, with the user's filters.
 *
 * A long query shows progress on a terminal. It also keeps collectord from reusing its WAL, so if
 * that is filling up, the query is stopped and run again on a private copy of the chosen rows.
 */
#pragma once

#include "cli/query.h"
#include "cli/report/compose.h"
#include "cli/rows.h"

struct source;

/* Opens options->db. The options must outlive the source. */
int source_open(const struct options *options, struct source **source, struct problem *problem);

/* Makes all later queries see the same moment, until one of them gives way. */
void source_hold(struct source *source);

/* Runs a query of schema/reports/ into a zeroed `rows`. Release them after a failure too. */
int source_fetch(struct source *source, const char *query, const struct parameter *parameters,
                 struct rows *rows, struct problem *problem);

/* The same for a quick query. It shows no progress, and always reads the database itself. */
int source_glance(struct source *source, const char *query, const struct parameter *parameters,
                  struct rows *rows, struct problem *problem);

struct row_sink {
    query_row_fn *take;
    void (*forget)(void *context); /* the rows so far, as the query starts again */
    void *context;
};

/* As source_fetch, for more rows than memory may hold. */
int source_each(struct source *source, const char *query, const struct parameter *parameters,
                const struct row_sink *sink, struct problem *problem);

void source_close(struct source *source);
