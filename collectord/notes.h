/*
 * Stores what is said about a trace: losses, level changes, diagnostics and recent launches.
 *
 * A process keeps its newest NOTES_MAX level changes and diagnostics. Losses are never dropped:
 * past NOTES_MAX of one cause and category, the oldest two become one.
 */
#pragma once

#include "collectord/counts.h"
#include "collectord/dictionary.h"

#define NOTES_MAX 256

/* Counted losses this close together become one row, so a job that keeps losing adds no more. */
#define LOSS_MERGE_GAP_NS NS_PER_S

/* All but the losses. `batch` is the dictionary's current one. */
void notes_add_batch(struct sql *sql, struct dictionary *dictionary, int64_t process_id,
                     const Wl__Batch *batch);

/* Pieces of unknown size merge only where they touch. */
void notes_add_loss(struct sql *sql, struct counts *counts, int64_t process_id,
                    const Wl__Loss *loss);

void notes_add_diagnostic(struct sql *sql, int64_t process_id, int64_t time_ns,
                          struct sql_value message);
