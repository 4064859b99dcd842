/*
 * The live database, from checked messages to committed rows. One thread at a time uses it.
 *
 * Everything between two commits is one transaction. No call but store_commit reports a write
 * error. After one, the transaction is undone and every struct process is gone: agents still hold
 * their unacknowledged batches, so they join again and resend.
 */
#pragma once

#include "collectord/config.h"
#include "collectord/process.h"

struct store;

/* Creates the file if there is none, and locks it against another collectord. */
int store_open(const struct config *config, struct store **result, struct problem *problem);
#define store_open(from, ...)                                                                  \
    store_open(_Generic((from), char *: &(struct config){.db_path = (const char *)(from)},     \
                        const char *: &(struct config){.db_path = (const char *)(from)},       \
                        default: (from)),                                                      \
               __VA_ARGS__)

/* Drops whatever is not committed. */
void store_close(struct store *store);

/* NULL if the transaction has failed. */
struct process *store_join(struct store *store, const struct peer *peer, const Wl__Hello *hello);

/* The process's connection has ended. `refusal` is why collectord ended it, or empty. */
void store_leave(struct store *store, struct process *process, const char *refusal);

/*
 * Takes a checked batch, unless it already has. Returns 0, or -EPROTO for one that follows the
 * process's last. It demangles, so the thread needs SYMBOL_STACK_SIZE.
 */
int store_add_batch(struct store *store, struct process *process, const Wl__Batch *batch,
                    struct problem *problem);

/* See processes_cut_absent. */
bool store_cut_absent(struct store *store, bool all);

/* Whether the transaction should be committed before it is given more. */
bool store_is_full(const struct store *store);

int store_commit(struct store *store, struct problem *problem);

/* Copies the WAL into the database if it has grown. It waits for the disk, and commits do not. */
void store_checkpoint(struct store *store);
