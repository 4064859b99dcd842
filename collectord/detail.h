/*
 * Takes the timed records of batches into the detail tables and evicts them again, and keeps
 * `coverage` true.
 *
 * At every commit each record is counted in exactly one place: stored, lost or evicted.
 */
#pragma once

#include "collectord/counts.h"
#include "collectord/dictionary.h"
#include "collectord/wal.h"

#define NO_LOSS WL__LOSS_CAUSE__LOSS_CAUSE_UNKNOWN

struct detail;

/* NULL on failure. */
struct detail *detail_new(struct sql *sql, struct wal *wal, struct dictionary *dictionary,
                          struct counts *counts);
void detail_free(struct detail *detail);

/* Given a cause, it counts them as lost. With NO_LOSS, `batch` is the dictionary's current one. */
void detail_add_records(struct detail *detail, struct process *process, const Wl__Batch *batch,
                        Wl__LossCause cause);

/* Ends allocations and NVTX ranges, of this batch or others. */
void detail_add_ends(struct detail *detail, const struct process *process, const Wl__Batch *batch);

/* The memory that waiting rows take. */
size_t detail_size(const struct detail *detail);

/* Writes what is waiting into the transaction. What the WAL has no room for becomes a loss. */
void detail_flush(struct detail *detail);

/* The first start of a written row from `from_ns` on, or INT64_MAX. */
int64_t detail_oldest(struct detail *detail, int64_t from_ns);

/*
 * Deletes the oldest rows between two times, about `rows` of each table at most, and what only they
 * used. It spares those that are no older than a waiting row. Returns whether it found any.
 */
bool detail_evict(struct detail *detail, int64_t from_ns, int64_t before_ns, int64_t rows);
