/* The kinds of timed record: where each is in a batch, its table, and how a row of it is made. */
#pragma once

#include "collectord/dictionary.h"
#include "collectord/message.h"
#include "collectord/ring.h"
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
    struct ring ring;
    const char *process_of_owner; /* a query */
    size_t offset;                /* of its table in a Wl__Batch */
    /*
     * Completes a row from row `i` of the batch's table. The common columns are already filled,
     * with the process as the owner. `batch` is the dictionary's current one.
     */
    void (*fill)(struct dictionary *dictionary, const Wl__Batch *batch, size_t i, int64_t *row);
};

/* By category, from 1. */
extern const struct kind kinds[CATEGORY_COUNT];

/* One kind's records in a checked batch. */
struct records {
    size_t count;
    const Wl__Spans *spans;
    const Wl__Work *work; /* NULL unless it is work on a GPU */
    const Wl__Origins *origins;
};

struct records records_of(const Wl__Batch *batch, Wl__Category category);

/* A record that is not valid is a loss, and neither a row nor part of a rollup. */
static inline bool record_is_valid(const struct records *records, size_t i)
{
    const Wl__Work *work = records->work;
    int64_t start_ns = records->spans->start_ns[i];

    return times_are_valid(start_ns, records->spans->duration_ns[i]) &&
           (!work || records->origins->thread_id[work->origin[i]] == 0 ||
            times_are_valid((int64_t)((uint64_t)start_ns - (uint64_t)work->lead_ns[i]), 0));
}

struct survey {
    int64_t records;
    int64_t size;      /* about what the batch takes in the database, at most */
    int64_t newest_ns; /* the latest end of a record */
};

struct survey batch_survey(const Wl__Batch *batch);
