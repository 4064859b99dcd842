/*
 * Decides what to delete, so that each share of the budget holds.
 *
 * It works inside the transaction that brings new rows, in steps that double, and measures the file
 * after each, since a row may free a few bytes or the last use of a long text. One transaction does
 * a bounded amount. Rows dated in the future go first, or they would outlast everyone else's.
 */
#pragma once

#include "collectord/detail.h"

#define HISTORY_MAX_AGE_NS (NS_PER_S * 3600 * 24 * 30)
#define FUTURE_NS (NS_PER_S * 3600)

/* Fill in the first five members. */
struct retention {
    struct sql *sql;
    struct wal *wal;
    struct dictionary *dictionary;
    struct detail *detail;
    const struct budget *budget;
    int64_t expire_at_ns; /* monotonic */
    bool unfinished;
};

/* Evicts ahead of the waiting detail, which then reuses pages that are already in the cache. */
void retention_make_room(struct retention *retention);

/* Call when nothing is waiting. It sets `unfinished` if it needs another transaction. */
void retention_enforce(struct retention *retention);
