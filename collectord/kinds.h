/* The kinds of timed record: where each is in a batch, its table, and how a row of it is made. */
#pragma once

#include "collectord/dictionary.h"
#include "proto/names.h"

/* Every detail table opens with these. A table with no duration has its own columns from there. */
enum common_column {
    COLUMN_START,
    COLUMN_OWNER,
    COLUMN_SERIAL,
    COLUMN_DURATION,
    COLUMN_OWN
};

struct kind {
    const char *table;
    size_t offset; /* of its table in a Wl__Batch */
    /*
     * Completes a row from row `i` of the batch's table. The common columns are already filled,
     * with the process as the owner. `batch` is the dictionary's current one.
     */
    void (*fill)(struct dictionary *dictionary, const Wl__Batch *batch, size_t i, int64_t *row);
};

/* By category, from 1. */
extern const struct kind kinds[CATEGORY_COUNT];
