/*
 * The thread that owns the store. It does the mailbox's jobs in order and decides when to commit.
 *
 * A commit comes COMMIT_PERIOD_NS after the first job that it covers, and sooner when the
 * transaction is full or someone is waiting: a sync, or a job that is exiting. Batches are
 * acknowledged only after it, but see store_add_batch. While a reader puts commits off, each
 * period brings another try. With nothing to commit, the thread sleeps without a timer.
 */
#pragma once

#include "collectord/mailbox.h"
#include "collectord/store.h"

#define COMMIT_PERIOD_NS (500 * NS_PER_MS)

struct writer;

/* Until writer_stop, the store is the thread's alone. */
int writer_start(struct store *store, struct mailbox *mailbox, struct writer **result,
                 struct problem *problem);

/* Closes the mailbox, finishes its jobs and frees the writer. Returns how the last commit went. */
int writer_stop(struct writer *writer, struct problem *problem);
