/*
 * The calls that queued GPU work, kept until that work's records come.
 *
 * This gives each record its launch time and thread. What is still waiting is the evidence for a
 * hang, since a stuck kernel never gives a record. It is a fixed table, and all of it but the two
 * requests at the end belongs to the pump's thread.
 */
#pragma once

#include "agent/batch.h"
#include "agent/events.h"

/* Returns 0 or -ENOMEM. */
int launches_init(void);

/* CUPTI's 32-bit id as one that is unique for the life of the process. */
uint64_t launches_widen(uint32_t correlation_id);

void launches_add(uint32_t thread_id, const struct work_event *event);
void launches_describe(const struct launch_event *event);
void launches_cancel(uint32_t correlation_id);

/* Work with this id gets no launch time. */
void launches_remove(uint32_t correlation_id);

/* Marks a launch as seen to finish, and fills the work's correlation id, launch time and thread. */
void launches_finish(uint32_t correlation_id, struct work *work);

/* Acts on the requests below. */
void launches_update(void);

/* Puts the oldest unfinished launches in the batch, if they differ from those last sent. */
void launches_report(struct batch *batch);

/* The batch with the last report was dropped. */
void launches_report_again(void);

/* Records were lost, so a launch without one no longer means a kernel that has not finished. */
void launches_request_forget(void);

/* CUPTI was finalized, and may count correlation ids from 1 again. */
void launches_request_new_ids(void);
