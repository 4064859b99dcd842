/* What collectord can say about itself without asking SQLite. Counters run from its start. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/problem.h"
#include "proto/names.h"

enum store_state {
    STORE_WRITING,
    STORE_SHEDDING,       /* the writer is behind, and drops some detail */
    STORE_READER_BLOCKED, /* a reader pins the WAL at its budget */
    STORE_FAILING,        /* the last commit failed */
};

/* The writer publishes this after each commit. */
struct store_status {
    enum store_state state;
    struct problem last_failure; /* empty if there has been none */
    struct problem set_aside;    /* where a corrupt database was moved, or empty */
    uint64_t max_size, db_bytes, wal_bytes;
    int64_t oldest_detail_ns, newest_detail_ns; /* 0 if there is none */
    int64_t last_commit_ns;
    uint64_t commits, failed_commits, batches;
    uint64_t stored[CATEGORY_COUNT], evicted[CATEGORY_COUNT];
    uint64_t lost[LOSS_CAUSE_COUNT];   /* records, where their number is known */
    uint64_t losses[LOSS_CAUSE_COUNT]; /* reports of a loss, of known size or not */
    uint32_t stalled_processes;        /* connected, with a launch unfinished for over a minute */
    bool may_stall;                    /* time alone can raise that count */
};

/* The event loop's own. */
struct clients_status {
    uint32_t connections, agents;
    uint64_t accepted, refused;
    uint64_t bytes_received;
};
