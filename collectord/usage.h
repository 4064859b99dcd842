/*
 * The rollup gpu_usage.
 *
 * Busy time is a union, so a record adds only what no earlier one covered. The intervals of the
 * seconds last written to are kept in memory to tell. For any other second that already has a row,
 * they are read back from the detail. Where that fails, a late record's whole length is added.
 */
#pragma once

#include "collectord/dictionary.h"

#define USAGE_MEMORY_MAX_SIZE (32 * MIB)

/* How many second boundaries the records of one batch may cross in all: 36 hours' worth. */
#define BATCH_MAX_CROSSINGS 129600

/* Reading back may take this long at once, and a tenth of the time in the long run. */
#define READ_BACK_MAX_NS (5 * NS_PER_S)
#define READ_BACK_SHARE 10

struct usage;

/* NULL without memory. */
struct usage *usage_new(struct sql *sql, struct dictionary *dictionary);
void usage_free(struct usage *usage);

/* `batch` is the dictionary's current one, and none of its detail is written yet. */
void usage_add_batch(struct usage *usage, int64_t process_id, const Wl__Batch *batch);

/* The memory that has been taken since the last flush. */
size_t usage_size(const struct usage *usage);

/* Writes what has changed into the transaction. */
void usage_flush(struct usage *usage);

/* Call after a rollback. */
void usage_forget(struct usage *usage);
