/*
 * What ship remembers of one host's table: for each window, a digest of the rows that it last read
 * and a stamp of the file that it left. It only saves work. Without it, or if it is stale or
 * damaged, windows are merged again to the same effect.
 */
#pragma once

#include "fleet/ship_target.h"

struct ledger_entry {
    int64_t start_ns;
    int64_t checked_ns; /* when all its rows were last read, or 0 */
    uint64_t digest;
    uint64_t stamp;
};

struct ledger {
    struct ledger_entry *entries; /* in order of time */
    size_t count, capacity;
};

/* Returns 0 or -ENOMEM. */
int ledger_add(struct ledger *ledger, int64_t start_ns, struct problem *problem);
void ledger_free(struct ledger *ledger);

/* Fills in the entries that the stored ledger has too. */
void ledger_recall(struct ledger *ledger, const struct target *target, const char *table);
int ledger_store(const struct ledger *ledger, const struct target *target, const char *table,
                 struct problem *problem);

/* Changes when the file does. 0 if there is none. */
uint64_t ledger_stamp_of(const char *path);
