/* Stores what is said about a trace: losses, level changes, diagnostics and recent launches. */
#pragma once

#include "collectord/dictionary.h"

/* Counted losses this close together become one row, so a job that keeps losing adds no more. */
#define LOSS_MERGE_GAP_NS NS_PER_S

/* `batch` is the dictionary's current one. */
void notes_add_batch(struct sql *sql, struct dictionary *dictionary, int64_t process_id,
                     const Wl__Batch *batch);

/* Pieces of unknown size merge only where they touch. */
void notes_add_loss(struct sql *sql, int64_t process_id, const Wl__Loss *loss);

void notes_add_diagnostic(struct sql *sql, int64_t process_id, int64_t time_ns,
                          struct sql_value message);
