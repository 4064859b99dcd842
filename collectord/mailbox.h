/*
 * All that the event loop and the writer thread share: jobs go one way, and news the other.
 *
 * Jobs are a queue, bounded by the memory they hold: when it is full the loop stops reading, and
 * the agents' own buffers take the strain. News is a slot in each session, so it needs no memory
 * and a later acknowledgement replaces one that has not been picked up.
 *
 * One mutex guards it all. It is never held across a call out of this file.
 */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

#include "collectord/arena.h"
#include "collectord/gpu_sample.h"
#include "collectord/process.h"
#include "collectord/status.h"

#define QUEUE_MAX_SIZE (16 * MIB)
#define NO_DEADLINE INT64_MAX

enum job_type {
    JOB_HELLO,
    JOB_BATCH,
    JOB_SYNC,
    JOB_SAMPLES, /* it has no session */
    JOB_GOODBYE  /* a session's last job */
};

struct job {
    STAILQ_ENTRY(job) link;
    enum job_type type;
    struct session *session;
    const void *message; /* a checked Wl__Hello or Wl__Batch, or samples */
    size_t sample_count;
    struct arena arena; /* holds the message */
};

struct news {
    bool has_progress; /* the hello was accepted, and `committed` is set */
    bool synced;
    uint64_t committed;
    int error; /* the session is over: -EPROTO if the client is at fault, else worth a retry */
    struct problem problem;
};

/* A connection as the writer sees it. The loop makes it, and the goodbye gives it to the writer. */
struct session {
    struct peer peer;
    struct job goodbye;
    struct problem refusal; /* set before the goodbye, if collectord ended the connection */

    /* Under the mailbox's mutex. */
    void *owner; /* the loop's; NULL after the goodbye */
    struct news news;
    bool has_news;
    TAILQ_ENTRY(session) news_link;

    /* The writer's. */
    struct process *process;
    uint64_t acknowledged;
    bool awaits_commit; /* it asked for a sync */
    bool listed;
    LIST_ENTRY(session) link;
};

struct mailbox;

/* `wake` is called on the writer's thread, when there is news or the queue has room again. */
struct mailbox *mailbox_new(void (*wake)(void *context), void *context);

/* Frees the jobs that are left, and the sessions whose goodbyes are among them. */
void mailbox_free(struct mailbox *mailbox);

/* A goodbye's session goes with it. */
void job_free(struct job *job);

/* The loop's side. A job is from malloc, and the mailbox takes it even when full. */
void mailbox_post(struct mailbox *mailbox, struct job *job);
void mailbox_post_goodbye(struct mailbox *mailbox, struct session *session);
bool mailbox_is_full(struct mailbox *mailbox);
void mailbox_close(struct mailbox *mailbox);

/* Any thread's side. Samples are copied, or dropped if the queue is far past full. */
void mailbox_post_samples(struct mailbox *mailbox, const struct gpu_sample *samples, size_t count);
void mailbox_read_status(struct mailbox *mailbox, struct store_status *status);

/* Whether the writer has been away from the mailbox, at one piece of work, for this long. */
bool mailbox_writer_is_stuck(struct mailbox *mailbox, int64_t for_ns);

/* Returns the owner of a session that has news, or NULL. */
void *mailbox_take_news(struct mailbox *mailbox, struct news *news);

/*
 * The writer's side. Returns 0 with the next job, -ETIMEDOUT if there is none by the deadline
 * (monotonic), or -ESHUTDOWN once the mailbox is closed and empty.
 */
int mailbox_take_job(struct mailbox *mailbox, int64_t deadline_ns, struct job **job);

/* Adds to what the session's owner has yet to hear. */
void mailbox_tell(struct mailbox *mailbox, struct session *session, const struct news *news);

/* Whether jobs come faster than the writer does them. */
bool mailbox_is_backed_up(struct mailbox *mailbox);

void mailbox_publish_status(struct mailbox *mailbox, const struct store_status *status);
