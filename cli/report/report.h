/*
 * A report is a list of tables, each the result of one query of schema/reports/.
 *
 * --by names one table. Without it a person gets the first and those marked `usual`, and CSV and
 * JSON get the first alone. Rows go to standard output, and whatever is said about them to standard
 * error.
 */
#pragma once

#include "cli/report/source.h"

#define REPORT_TABLES_MAX 8

struct report_table {
    const char *by;
    const char *title; /* above it, where a person gets several tables */
    const char *query;
    const char *empty; /* why it has no rows, if the filters and the level are not the reason */
    bool needs_calls;  /* it has no rows at level `gpu` */
    bool usual;
    /* Runs in place of `query` when the window reaches past the detail. */
    const char *rollup_query;
    const char *last_shown; /* only CSV and JSON have the columns after this one */
};

struct report {
    const char *name;
    const char *summary;
    struct report_table tables[REPORT_TABLES_MAX]; /* up to the first with no query */
    /* In place of the usual printing of one table, with --format table. Returns 0 or -errno. */
    int (*print_table)(const struct report_table *table, const struct rows *rows, FILE *out);
    /* In place of report_run, for a report that takes operands. Returns the exit status. */
    int (*main)(const struct options *options);
};

/* Each list ends with a report that has no name. */
extern const struct report timing_reports[], resource_reports[], advice_reports[], diff_reports[];

/* Returns the exit status. */
int report_run(const struct report *report, const struct options *options);

/* Fetches the table from the detail, or from the rollups if it must and can. */
int report_fetch(struct source *source, const struct report_table *table, struct rows *rows,
                 struct problem *problem);
