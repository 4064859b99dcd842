/* Tells a reader when its open transaction is about to stop collectord from writing. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

struct wal_watch {
    const volatile uint32_t *frames; /* the WAL's length, in SQLite's shared index; or NULL */
    uint32_t frames_at_start, frames_allowed;
    int64_t start_ns;
};

/* The watch lasts until the connection is closed. */
void wal_watch_start(struct wal_watch *watch, sqlite3 *db);

bool wal_watch_is_urgent(const struct wal_watch *watch);
