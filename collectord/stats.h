/*
 * The rollup kernel_stats. Memory holds only what has come since the last flush, which is then
 * added to the rows, so neither order nor lateness matters.
 */
#pragma once

#include "collectord/dictionary.h"

struct stats;

/* NULL without memory. */
struct stats *stats_new(struct sql *sql, struct dictionary *dictionary);
void stats_free(struct stats *stats);

/* `batch` is the dictionary's current one. */
void stats_add_batch(struct stats *stats, int64_t process_id, const Wl__Batch *batch);

/* The memory that has been taken since the last flush. */
size_t stats_size(const struct stats *stats);

/* Writes into the transaction. Nothing is then left waiting, even if the transaction has failed. */
void stats_flush(struct stats *stats);
