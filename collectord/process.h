/*
 * The traced processes, and how far each one's batches have come.
 *
 *   running ── its last batch ──────────────────────────────▶ exited
 *   running ── its connection ends, or it is found gone ────▶ cut ── it reconnects ──▶ running
 *
 * A process is in memory while it has a connection or something uncommitted. Its batch number and
 * tallies are saved in the transaction that holds its rows, which makes delivery exactly-once.
 */
#pragma once

#include <sys/queue.h>

#include "collectord/counts.h"
#include "collectord/pace.h"
#include "collectord/peer.h"
#include "collectord/sql.h"
#include "proto/agent.pb-c.h"
#include "proto/names.h"

struct tally {
    uint64_t produced;
    uint64_t written;
};

struct process {
    LIST_ENTRY(process) link;
    int64_t id;
    unsigned connections;
    bool exited;
    uint64_t taken;     /* the number of the last batch in this transaction or an earlier one */
    uint64_t committed; /* the same, in an earlier one */
    uint64_t released;  /* the last batch that the agent need not keep: see store_add_batch */
    int64_t unreleased_size;
    int64_t heard_ns;
    int64_t newest_ns;         /* the latest end of a record */
    int64_t oldest_launch_ns;  /* of those not seen to finish, or 0 */
    int64_t names, name_bytes; /* the kernel names that it has added to the database */
    struct pace pace;
    uint32_t cupti_version;
    struct tally tallies[CATEGORY_COUNT];
};

struct processes {
    struct sql *sql;
    struct counts *counts;
    const char *host;
    LIST_HEAD(, process) live;
};

/* The id of the process that this owner knows by this token, or 0. */
int64_t processes_find(struct processes *processes, const struct peer *peer,
                       const Wl__Hello *hello);

/* Finds or makes that process. NULL on failure. */
struct process *processes_join(struct processes *processes, const struct peer *peer,
                               const Wl__Hello *hello);

/* One of the process's connections has ended. */
void processes_leave(struct processes *processes, struct process *process);

/* Notes that a batch's rows are in the transaction. */
void processes_take(struct processes *processes, struct process *process, const Wl__Batch *batch);

/*
 * Cuts the running processes that have no connection: all of them, or those whose pid is gone.
 * Returns whether any remain.
 */
bool processes_cut_absent(struct processes *processes, bool all);

/* The connected processes with a launch from before this time that has not finished. */
uint32_t processes_count_stalled(const struct processes *processes, int64_t before_ns);

/* Call before a commit, and after one that succeeded. */
void processes_save(struct processes *processes);
void processes_settle(struct processes *processes);

/* Frees every process. */
void processes_clear(struct processes *processes);
