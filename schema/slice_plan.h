/*
 * What a slice does with each private table. A new table needs a line in slice_plan.c, and a test
 * fails until it has one.
 *
 * The SQL here may use the filter's fields as parameters, and the scratch tables. A table that is
 * scanned needs a key of integers, the first of them not negative. A table that is looked up comes
 * after those that refer to it. If its rows are referred to, or change, merge.sql needs a rule too.
 */
#pragma once

#include <stddef.h>

#include "common/util.h"

#define SLICE_MAX_COLUMNS 32

enum slice_action {
    SLICE_RUN,    /* no table: runs `sql` */
    SLICE_SURVEY, /* notes the process and GPU of each row for which `sql` holds */
    SLICE_COPY,   /* copies each row for which `sql` holds */
    SLICE_LOOKUP, /* copies a row when a copied row refers to it */
    SLICE_REMAKE  /* the new file makes its own, or needs none */
};

struct slice_step {
    enum slice_action action;
    const char *table;
    const char *sql;
    const char *from, *to; /* bounds on the first column of the key, or NULL */
    const char *columns;   /* what a scan takes of a row; NULL for all of it */
};

/* Makes the temporary tables. */
extern const char slice_plan_scratch[];

extern const struct slice_step slice_plan[];
extern const size_t slice_plan_size;

/* The step of the table that an integer column of this name refers to, or NULL. */
const struct slice_step *slice_plan_find_target(const char *column);

/* The step that looks up a table's rows, or else the one that copies them, or NULL. */
const struct slice_step *slice_plan_find(const char *table);
