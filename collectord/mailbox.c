#include "collectord/mailbox.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* What even the smallest job holds: itself, and its arena's first block. */
#define JOB_MIN_SIZE (4 * KIB)

/* Agents alone keep a busy queue at its limit, and must not crowd the samples out. */
#define SAMPLES_QUEUE_MAX_SIZE (QUEUE_MAX_SIZE + 80 * MIB)

struct mailbox {
    void (*wake)(void *context);
    void *context;

    pthread_mutex_t mutex;
    pthread_cond_t posted;
    STAILQ_HEAD(, job) jobs;
    size_t size;
    bool closed;
    TAILQ_HEAD(, session) with_news;
    struct store_status status;
    int64_t away_since_ns; /* 0 while the writer waits for a job */
};

struct mailbox *mailbox_new(void (*wake)(void *context), void *context)
{
    struct mailbox *mailbox = malloc(sizeof(*mailbox));
    pthread_condattr_t attributes;

    if (!mailbox)
        return NULL;
    *mailbox = (struct mailbox){.wake = wake, .context = context};
    STAILQ_INIT(&mailbox->jobs);
    TAILQ_INIT(&mailbox->with_news);
    pthread_mutex_init(&mailbox->mutex, NULL);
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&mailbox->posted, &attributes);
    pthread_condattr_destroy(&attributes);
    return mailbox;
}

void job_free(struct job *job)
{
    arena_clear(&job->arena);
    free(job->type == JOB_GOODBYE ? (void *)job->session : job);
}

void mailbox_free(struct mailbox *mailbox)
{
    if (!mailbox)
        return;
    for (struct job *job = STAILQ_FIRST(&mailbox->jobs), *next; job; job = next) {
        next = STAILQ_NEXT(job, link);
        job_free(job);
    }
    pthread_cond_destroy(&mailbox->posted);
    pthread_mutex_destroy(&mailbox->mutex);
    free(mailbox);
}

static size_t job_size(const struct job *job)
{
    return JOB_MIN_SIZE + job->arena.used;
}

void mailbox_post(struct mailbox *mailbox, struct job *job)
{
    pthread_mutex_lock(&mailbox->mutex);
    STAILQ_INSERT_TAIL(&mailbox->jobs, job, link);
    mailbox->size += job_size(job);
    pthread_cond_signal(&mailbox->posted);
    pthread_mutex_unlock(&mailbox->mutex);
}

static void clear_news(struct mailbox *mailbox, struct session *session)
{
    if (session->has_news)
        TAILQ_REMOVE(&mailbox->with_news, session, news_link);
    session->has_news = false;
    session->news = (struct news){0};
}

void mailbox_post_goodbye(struct mailbox *mailbox, struct session *session)
{
    pthread_mutex_lock(&mailbox->mutex);
    session->owner = NULL;
    clear_news(mailbox, session);
    pthread_mutex_unlock(&mailbox->mutex);
    session->goodbye = (struct job){.type = JOB_GOODBYE, .session = session};
    mailbox_post(mailbox, &session->goodbye);
}

static size_t queue_size(struct mailbox *mailbox)
{
    pthread_mutex_lock(&mailbox->mutex);
    size_t size = mailbox->size;
    pthread_mutex_unlock(&mailbox->mutex);
    return size;
}

bool mailbox_is_full(struct mailbox *mailbox)
{
    return queue_size(mailbox) >= QUEUE_MAX_SIZE;
}

bool mailbox_is_backed_up(struct mailbox *mailbox)
{
    return queue_size(mailbox) >= QUEUE_MAX_SIZE / 4;
}

void mailbox_post_samples(struct mailbox *mailbox, const struct gpu_sample *samples, size_t count)
{
    size_t size = count * sizeof(*samples);

    if (count == 0 || queue_size(mailbox) >= SAMPLES_QUEUE_MAX_SIZE)
        return;

    struct job *job = malloc(sizeof(*job) + size);
    if (!job)
        return;
    *job = (struct job){
        .type = JOB_SAMPLES, .message = memcpy(job + 1, samples, size), .sample_count = count};
    mailbox_post(mailbox, job);
}

void mailbox_read_status(struct mailbox *mailbox, struct store_status *status)
{
    pthread_mutex_lock(&mailbox->mutex);
    *status = mailbox->status;
    pthread_mutex_unlock(&mailbox->mutex);
}

void mailbox_publish_status(struct mailbox *mailbox, const struct store_status *status)
{
    pthread_mutex_lock(&mailbox->mutex);
    mailbox->status = *status;
    pthread_mutex_unlock(&mailbox->mutex);
}

bool mailbox_writer_is_stuck(struct mailbox *mailbox, int64_t for_ns)
{
    pthread_mutex_lock(&mailbox->mutex);
    int64_t since_ns = mailbox->away_since_ns;
    pthread_mutex_unlock(&mailbox->mutex);
    return since_ns != 0 && monotonic_ns() - since_ns >= for_ns;
}

void mailbox_close(struct mailbox *mailbox)
{
    pthread_mutex_lock(&mailbox->mutex);
    mailbox->closed = true;
    pthread_cond_signal(&mailbox->posted);
    pthread_mutex_unlock(&mailbox->mutex);
}

void *mailbox_take_news(struct mailbox *mailbox, struct news *news)
{
    void *owner = NULL;

    pthread_mutex_lock(&mailbox->mutex);
    struct session *session = TAILQ_FIRST(&mailbox->with_news);
    if (session) {
        owner = session->owner;
        *news = session->news;
        clear_news(mailbox, session);
    }
    pthread_mutex_unlock(&mailbox->mutex);
    return owner;
}

static int await_job(struct mailbox *mailbox, int64_t deadline_ns)
{
    const struct timespec deadline = {deadline_ns / NS_PER_S, deadline_ns % NS_PER_S};

    while (STAILQ_EMPTY(&mailbox->jobs)) {
        if (mailbox->closed)
            return -ESHUTDOWN;
        if (deadline_ns == NO_DEADLINE)
            pthread_cond_wait(&mailbox->posted, &mailbox->mutex);
        else if (pthread_cond_timedwait(&mailbox->posted, &mailbox->mutex, &deadline) != 0)
            return -ETIMEDOUT;
    }
    return 0;
}

int mailbox_take_job(struct mailbox *mailbox, int64_t deadline_ns, struct job **job)
{
    bool made_room = false;

    pthread_mutex_lock(&mailbox->mutex);
    mailbox->away_since_ns = 0;
    int error = await_job(mailbox, deadline_ns);
    mailbox->away_since_ns = monotonic_ns();
    if (error == 0) {
        bool was_full = mailbox->size >= QUEUE_MAX_SIZE;

        *job = STAILQ_FIRST(&mailbox->jobs);
        STAILQ_REMOVE_HEAD(&mailbox->jobs, link);
        mailbox->size -= job_size(*job);
        made_room = was_full && mailbox->size < QUEUE_MAX_SIZE;
    }
    pthread_mutex_unlock(&mailbox->mutex);
    if (made_room)
        mailbox->wake(mailbox->context);
    return error;
}

static void merge_news(struct news *into, const struct news *news)
{
    into->synced |= news->synced;
    if (news->has_progress) {
        into->has_progress = true;
        into->committed = news->committed;
    }
    if (news->error < 0 && into->error == 0) {
        into->error = news->error;
        into->problem = news->problem;
    }
}

void mailbox_tell(struct mailbox *mailbox, struct session *session, const struct news *news)
{
    pthread_mutex_lock(&mailbox->mutex);
    if (session->owner) {
        if (!session->has_news)
            TAILQ_INSERT_TAIL(&mailbox->with_news, session, news_link);
        session->has_news = true;
        merge_news(&session->news, news);
    }
    pthread_mutex_unlock(&mailbox->mutex);
    mailbox->wake(mailbox->context);
}
