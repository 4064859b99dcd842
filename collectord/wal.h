/*
 * Keeps the WAL within its budget.
 *
 * The WAL starts over only when no reader needs it. If one still does at half the budget, the WAL
 * is blocked: the next transaction stays open, wholly in memory, until the reader has gone. The
 * other half is room for that transaction, which has to be added before the WAL can start over.
 */
#pragma once

#include "collectord/budget.h"
#include "collectord/sql.h"

struct wal;

/* NULL on failure. It also sets up SQLite's cache. */
struct wal *wal_new(struct sql *sql, const struct budget *budget);

/* Call after sql_free: closing any descriptor of a file drops SQLite's locks on it. */
void wal_free(struct wal *wal);

/*
 * Copies the WAL into the database, if it has grown or `at_once` is set. Call before every
 * transaction. If the disk fails while the WAL is at its budget, that transaction is doomed.
 */
void wal_checkpoint(struct wal *wal, bool at_once);

/* Whether a commit has written anything since the last call. */
bool wal_take_written(struct wal *wal);

/* Whether the open transaction may change more pages. */
bool wal_has_room(struct wal *wal);

/* Whether a reader, and not the transaction itself, is why room is short. */
bool wal_is_pinned(const struct wal *wal);

bool wal_is_blocked(const struct wal *wal);

/* While blocked: whether the open transaction may take this many more bytes of detail. */
bool wal_can_hold_detail(struct wal *wal, int64_t size);

/* While blocked: whether it may take more rollups and notes. */
bool wal_can_hold_rollups(struct wal *wal);

/* While blocked: whether to commit now, with `size` bytes of detail still to be written. */
bool wal_can_resume(struct wal *wal, int64_t size);
