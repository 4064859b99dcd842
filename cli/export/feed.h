/*
 * The chosen rows of one database, for a format that is written a row at a time.
 *
 * All queries see the same moment of a live database. If that would stop collectord from writing,
 * the source moves to a private copy, and the format is written again from its beginning.
 */
#pragma once

#include "cli/report/caveats.h"

struct feed {
    const struct options *options;
    struct source *source;
    struct problem *problem;
    int64_t first_ns;      /* when the first chosen record starts */
    int64_t base_ns;       /* before that: what the file's times count from, and :base */
    int64_t last_ns;       /* the end of the database's newest record, and :last */
    int64_t calls_from_ns; /* the calls that start from then on are all chosen */
    bool moved;
};

struct feed_writer {
    int64_t base_unit_ns; /* base_ns is a multiple of it */
    /* Starts from nothing each time. It passes on any error that the feed gives it. */
    int (*write)(struct feed *feed, void *context);
    void *context;
};

/* Afterwards it tells the user what is missing. Returns -ESRCH if no process is chosen. */
int feed_run(const struct options *options, const struct feed_writer *writer,
             struct problem *problem);

/* Runs a query of schema/reports/. `take` explains its own failure in feed->problem. */
int feed_each(struct feed *feed, const char *query, query_row_fn *take, void *context);

/* The same into a zeroed `rows`. Release them after a failure too. */
int feed_fetch(struct feed *feed, const char *query, struct rows *rows);

/* Says that `name` cannot be written, and returns `error`. */
int feed_cannot_write(struct feed *feed, const char *name, int error);
