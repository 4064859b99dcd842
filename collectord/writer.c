#include "collectord/writer.h"

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "collectord/symbol.h"

/* How long someone who waits for a commit may be held up by the jobs behind theirs. */
#define URGENT_COMMIT_NS (20 * NS_PER_MS)

/*
 * When collectord starts or drops its agents, the database has running processes with no
 * connection. Each is cut when its pid is gone, or when it has had this long to reconnect.
 */
#define RECONNECT_GRACE_NS (60 * NS_PER_S)
#define ROLL_CALL_PERIOD_NS NS_PER_S

/* A full disk fails every commit, and must not fill the log as well. */
#define COMPLAINT_PERIOD_NS (60 * NS_PER_S)

/* How long a sync waits for a reader that blocks the WAL before it fails. */
#define SYNC_READER_WAIT_NS (2 * NS_PER_S)

struct writer {
    pthread_t thread;
    struct store *store;
    struct mailbox *mailbox;
    LIST_HEAD(, session) sessions;

    int64_t commit_at_ns;
    bool urgent;
    int64_t roll_call_at_ns;
    int64_t grace_ends_ns;

    struct news last_commit; /* its error and problem */
    int64_t quiet_until_ns;
    int64_t blocked_since_ns; /* 0 unless the last commit was put off */
};

static void commit_within(struct writer *writer, int64_t period_ns)
{
    int64_t time_ns = monotonic_ns() + period_ns;

    writer->commit_at_ns = MIN(writer->commit_at_ns, time_ns);
}

static void commit_urgently(struct writer *writer)
{
    writer->urgent = true;
    commit_within(writer, URGENT_COMMIT_NS);
}

static void await_reconnects(struct writer *writer, int64_t first_roll_call_ns)
{
    writer->roll_call_at_ns = monotonic_ns() + first_roll_call_ns;
    writer->grace_ends_ns = monotonic_ns() + RECONNECT_GRACE_NS;
}

static void report_progress(struct writer *writer, struct session *session)
{
    session->acknowledged = session->process->released;
    mailbox_tell(writer->mailbox, session,
                 &(struct news){.has_progress = true, .committed = session->acknowledged});
}

static void report_commit(struct writer *writer, struct session *session)
{
    if (writer->last_commit.error < 0) {
        session->process = NULL;
        mailbox_tell(writer->mailbox, session, &writer->last_commit);
    } else if (session->awaits_commit) {
        mailbox_tell(writer->mailbox, session, &(struct news){.synced = true});
    } else if (session->process && session->process->released > session->acknowledged) {
        report_progress(writer, session);
    }
    session->awaits_commit = false;
}

static void complain(struct writer *writer, const struct problem *problem)
{
    if (monotonic_ns() < writer->quiet_until_ns)
        return;
    writer->quiet_until_ns = monotonic_ns() + COMPLAINT_PERIOD_NS;
    warnx("%s", problem->message);
}

static void publish_status(struct writer *writer)
{
    const struct store_status *status = store_read_status(writer->store);

    mailbox_publish_status(writer->mailbox, status);
    /* These change by themselves, which takes a commit to find out. */
    if (status->state == STORE_READER_BLOCKED || status->state == STORE_SHEDDING ||
        status->may_stall)
        commit_within(writer, COMMIT_PERIOD_NS);
}

static void await_reader(struct writer *writer, const struct news *outcome)
{
    struct session *session;

    if (writer->blocked_since_ns == 0)
        writer->blocked_since_ns = monotonic_ns();
    if (monotonic_ns() - writer->blocked_since_ns < SYNC_READER_WAIT_NS)
        return;
    complain(writer, &outcome->problem);
    LIST_FOREACH(session, &writer->sessions, link)
    {
        if (session->awaits_commit)
            mailbox_tell(writer->mailbox, session, outcome);
        session->awaits_commit = false;
    }
}

static void conclude(struct writer *writer, const struct news *outcome)
{
    struct session *session;

    writer->last_commit = *outcome;
    writer->blocked_since_ns = 0;
    /* First, so that whoever hears of this commit finds it in the status. */
    mailbox_publish_status(writer->mailbox, store_read_status(writer->store));
    LIST_FOREACH(session, &writer->sessions, link)
    report_commit(writer, session);
    if (outcome->error < 0) {
        complain(writer, &outcome->problem);
        await_reconnects(writer, ROLL_CALL_PERIOD_NS);
    }
    if (store_checkpoint(writer->store))
        commit_within(writer, 0);
}

static void commit(struct writer *writer)
{
    struct news outcome = {0};

    writer->commit_at_ns = NO_DEADLINE;
    writer->urgent = false;
    outcome.error = store_commit(writer->store, &outcome.problem);
    if (outcome.error == -EAGAIN)
        await_reader(writer, &outcome);
    else
        conclude(writer, &outcome);
    publish_status(writer);
}

static void take_hello(struct writer *writer, struct session *session, const Wl__Hello *hello)
{
    struct news news = {0};

    news.error = store_admit(writer->store, &session->peer, hello, &news.problem);
    if (news.error < 0) {
        mailbox_tell(writer->mailbox, session, &news);
        return;
    }
    session->process = store_join(writer->store, &session->peer, hello);
    if (session->process)
        report_progress(writer, session);
}

static void take_batch(struct writer *writer, struct session *session, const Wl__Batch *batch)
{
    struct news news = {0};

    store_set_backed_up(writer->store, mailbox_is_backed_up(writer->mailbox));
    news.error = store_add_batch(writer->store, session->process, batch, &news.problem);
    if (news.error < 0)
        mailbox_tell(writer->mailbox, session, &news);
    else if (session->process->released > session->acknowledged)
        report_progress(writer, session);
    if (batch->last)
        commit_urgently(writer);
}

static void do_job(struct writer *writer, const struct job *job)
{
    struct session *session = job->session;

    if (job->type != JOB_SAMPLES && !session->listed) {
        LIST_INSERT_HEAD(&writer->sessions, session, link);
        session->listed = true;
    }
    /* A session that should have a process and has none is told why by a failed commit. */
    switch (job->type) {
    case JOB_HELLO:
        take_hello(writer, session, job->message);
        break;
    case JOB_BATCH:
        if (!session->process)
            return;
        take_batch(writer, session, job->message);
        break;
    case JOB_SAMPLES:
        store_add_samples(writer->store, job->message, job->sample_count);
        break;
    case JOB_SYNC:
        session->awaits_commit = true;
        commit_urgently(writer);
        break;
    case JOB_GOODBYE:
        LIST_REMOVE(session, link);
        if (!session->process)
            return;
        store_leave(writer->store, session->process, session->refusal.message);
        break;
    }
    commit_within(writer, COMMIT_PERIOD_NS);
}

static void call_roll(struct writer *writer, int64_t now_ns)
{
    bool some_absent = store_cut_absent(writer->store, now_ns >= writer->grace_ends_ns);

    writer->roll_call_at_ns = some_absent ? now_ns + ROLL_CALL_PERIOD_NS : NO_DEADLINE;
    commit_within(writer, 0);
}

static void do_what_is_due(struct writer *writer, bool idle)
{
    int64_t now_ns = monotonic_ns();
    /* A disk that has failed dooms the next transaction before it has anything to commit. */
    bool full = writer->commit_at_ns != NO_DEADLINE && store_is_full(writer->store);

    if (now_ns >= writer->roll_call_at_ns)
        call_roll(writer, now_ns);
    if (now_ns >= writer->commit_at_ns || (idle && writer->urgent) || full)
        commit(writer);
}

static void *run(void *context)
{
    struct writer *writer = context;
    int status = 0;

    await_reconnects(writer, 0);
    while (status != -ESHUTDOWN) {
        struct job *job;

        do_what_is_due(writer, status == -ETIMEDOUT);
        status = mailbox_take_job(
            writer->mailbox,
            writer->urgent ? 0 : MIN(writer->commit_at_ns, writer->roll_call_at_ns), &job);
        if (status == 0) {
            do_job(writer, job);
            job_free(job);
        }
    }
    store_stop_waiting(writer->store);
    if (writer->commit_at_ns != NO_DEADLINE)
        commit(writer);
    return NULL;
}

int writer_start(struct store *store, struct mailbox *mailbox, struct writer **result,
                 struct problem *problem)
{
    struct writer *writer = malloc(sizeof(*writer));
    pthread_attr_t attributes;

    if (!writer)
        return problem_set(problem, -ENOMEM, "out of memory");
    *writer = (struct writer){.store = store, .mailbox = mailbox, .commit_at_ns = NO_DEADLINE};
    publish_status(writer);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SYMBOL_STACK_SIZE);

    int error = pthread_create(&writer->thread, &attributes, run, writer);
    pthread_attr_destroy(&attributes);
    if (error != 0) {
        free(writer);
        return problem_set(problem, -error, "cannot start a thread: %s", strerror(error));
    }
    *result = writer;
    return 0;
}

int writer_stop(struct writer *writer, struct problem *problem)
{
    mailbox_close(writer->mailbox);
    pthread_join(writer->thread, NULL);

    int error = writer->last_commit.error;
    if (error < 0)
        problem_set(problem, error, "stopped with records not stored: %s",
                    writer->last_commit.problem.message);
    free(writer);
    return error;
}
