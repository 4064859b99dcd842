/*
 * The live database, from checked messages to committed rows. One thread at a time uses it.
 *
 * Everything between two commits is one transaction. No call but store_commit reports a write
 * error. After one, the transaction is undone and every struct process is gone: agents still hold
 * their unacknowledged batches, so they join again and resend.
 *
 * While a reader blocks the WAL, the transaction stays open in memory. As it grows it takes first
 * whole batches, then their rollups and notes, and at last only counts of what was lost.
 * The roster keeps a crash meanwhile from losing a process without trace.
 */
#pragma once

#include "collectord/config.h"
#include "collectord/gpu_sample.h"
#include "collectord/process.h"
#include "collectord/status.h"

/* By survey.size: about 250,000 records, which is a small part of what an agent can hold. */
#define UNRELEASED_MAX_SIZE (16 * MIB)

struct store;

/* Creates the file if there is none, and locks it against another collectord. */
int store_open(const struct config *config, struct store **result, struct problem *problem);

/* Drops whatever is not committed. */
void store_close(struct store *store);

/* Call before store_join. Returns 0, or -EAGAIN if there is no room for the process just now. */
int store_admit(struct store *store, const struct peer *peer, const Wl__Hello *hello,
                struct problem *problem);

/* NULL if the transaction has failed. */
struct process *store_join(struct store *store, const struct peer *peer, const Wl__Hello *hello);

/* The process's connection has ended. `refusal` is why collectord ended it, or empty. */
void store_leave(struct store *store, struct process *process, const char *refusal);

/* Only while work is queued behind a batch is it worth shedding. */
void store_set_backed_up(struct store *store, bool backed_up);

/*
 * Takes a checked batch, unless it already has. Returns 0, or -EPROTO if it follows the process's
 * last or the process has too many names. It demangles, so the thread needs SYMBOL_STACK_SIZE.
 *
 * A batch is released by its commit. While the WAL is blocked it is released at once if the job
 * would otherwise wait to exit, or its agent would hold UNRELEASED_MAX_SIZE.
 */
int store_add_batch(struct store *store, struct process *process, const Wl__Batch *batch,
                    struct problem *problem);

void store_add_samples(struct store *store, const struct gpu_sample *samples, size_t count);

/* See processes_cut_absent. */
bool store_cut_absent(struct store *store, bool all);

/* Whether the transaction should be committed before it is given more. */
bool store_is_full(const struct store *store);

/* -EAGAIN means that a reader blocks the WAL: the transaction is still open, so try again. */
int store_commit(struct store *store, struct problem *problem);

/* From now on a commit does not wait for a reader. The WAL keeps room for one such. */
void store_stop_waiting(struct store *store);

/*
 * Call after each commit that was not put off. It waits for the disk, and commits do not. Returns
 * whether another commit should follow at once, because there is more to evict.
 */
bool store_checkpoint(struct store *store);

const struct store_status *store_read_status(struct store *store);
