/*
 * A buffer is open while its thread appends to it. Running out of room makes it full, and the
 * worker completes it once its records have finished. A flush closes the open ones, and completes
 * whichever have finished, or all of them if it is forced. Records are handed over last first.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "tests/standin/cupti/internal.h"

#define WORKER_POLL_US 1000

/* A record that may not have finished. */
struct pending {
    size_t times_at;
    int64_t finishes_ns;
    enum hold hold;
};

struct buffer {
    TAILQ_ENTRY(buffer) link;
    const void *owner;
    uint8_t *bytes;
    size_t size, used;
    size_t max_records, records;
    bool full;
    struct pending *pending;
    size_t pending_count;
};

TAILQ_HEAD(buffer_list, buffer);

enum occasion {
    WORKER,
    PLAIN_FLUSH,
    FORCED_FLUSH,
};

/* Taken before `lock` and held across completions, so that a flush waits for the worker's. */
static pthread_mutex_t completing = PTHREAD_MUTEX_INITIALIZER;
/* Guards the lists and their buffers. It is never held across a callback. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer_list open_buffers = TAILQ_HEAD_INITIALIZER(open_buffers);
static struct buffer_list closed_buffers = TAILQ_HEAD_INITIALIZER(closed_buffers);

static _Atomic CUpti_BuffersCallbackRequestFunc request_callback;
static _Atomic CUpti_BuffersCallbackCompleteFunc complete_callback;
static atomic_bool per_thread_buffers, worker_started, worker_stopping;
static atomic_size_t unreported_drops;
static pthread_t worker;

static void *allocate(size_t size)
{
    void *memory = malloc(size + 1);

    if (!memory)
        crash("out of memory");
    return memory;
}

static void buffer_free(struct buffer *buffer)
{
    free(buffer->pending);
    free(buffer);
}

static struct buffer *buffer_request(CUpti_BuffersCallbackRequestFunc request, const void *owner)
{
    struct buffer *buffer = allocate(sizeof(*buffer));

    *buffer = (struct buffer){.owner = owner};
    flush_forbidden++;
    WATCHING_ERRNO(driver, request(&buffer->bytes, &buffer->size, &buffer->max_records));
    flush_forbidden--;
    if (!buffer->bytes || (uintptr_t)buffer->bytes % ACTIVITY_RECORD_ALIGNMENT)
        crash("the buffer request was answered with NULL or a misaligned address");
    driver->counts.buffers_taken++;
    buffer->pending = allocate(buffer->size / sizeof(CUpti_ActivityAPI) * sizeof(struct pending));
    return buffer;
}

static bool buffer_fits(const struct buffer *buffer, size_t size)
{
    return buffer->used + size <= buffer->size &&
           (!buffer->max_records || buffer->records < buffer->max_records);
}

static void buffer_close(struct buffer *buffer, bool full)
{
    buffer->full = full;
    TAILQ_REMOVE(&open_buffers, buffer, link);
    TAILQ_INSERT_TAIL(&closed_buffers, buffer, link);
}

/* Forgets the records that have finished. Returns whether all have. */
static bool buffer_settle(struct buffer *buffer, int64_t now_ns)
{
    size_t kept = 0;

    for (size_t i = 0; i < buffer->pending_count; i++) {
        if (buffer->pending[i].hold != HOLD_NONE || buffer->pending[i].finishes_ns > now_ns)
            buffer->pending[kept++] = buffer->pending[i];
    }
    buffer->pending_count = kept;
    return kept == 0;
}

static void buffer_reverse(struct buffer *buffer)
{
    uint8_t *ordered = memcpy(allocate(buffer->used), buffer->bytes, buffer->used);

    for (size_t at = 0, size; at < buffer->used; at += size) {
        size = activity_record_size(((const CUpti_Activity *)(ordered + at))->kind);
        memcpy(buffer->bytes + buffer->used - at - size, ordered + at, size);
    }
    free(ordered);
}

static void buffer_complete(struct buffer *buffer)
{
    CUpti_BuffersCallbackCompleteFunc complete = complete_callback;

    for (size_t i = 0; i < buffer->pending_count; i++)
        memset(buffer->bytes + buffer->pending[i].times_at, 0, 2 * sizeof(uint64_t));
    driver->counts.unfinished += buffer->pending_count;
    driver->counts.buffers_returned++;
    buffer_reverse(buffer);
    flush_forbidden++;
    complete(NULL, 0, buffer->bytes, buffer->size, buffer->used);
    flush_forbidden--;
    buffer_free(buffer);
}

static void take_ready(struct buffer_list *ready, enum occasion occasion)
{
    int64_t now_ns = wall_ns();

    pthread_mutex_lock(&lock);
    while (occasion != WORKER && !TAILQ_EMPTY(&open_buffers))
        buffer_close(TAILQ_FIRST(&open_buffers), false);
    for (struct buffer *buffer = TAILQ_FIRST(&closed_buffers), *next; buffer; buffer = next) {
        next = TAILQ_NEXT(buffer, link);
        if (occasion == WORKER && !buffer->full)
            continue;
        if (buffer_settle(buffer, now_ns) || occasion == FORCED_FLUSH) {
            TAILQ_REMOVE(&closed_buffers, buffer, link);
            TAILQ_INSERT_TAIL(ready, buffer, link);
        }
    }
    pthread_mutex_unlock(&lock);
}

static void consume(struct buffer_list *list, void (*consumer)(struct buffer *))
{
    for (struct buffer *buffer = TAILQ_FIRST(list), *next; buffer; buffer = next) {
        next = TAILQ_NEXT(buffer, link);
        consumer(buffer);
    }
    TAILQ_INIT(list);
}

static void complete_ready(enum occasion occasion)
{
    struct buffer_list ready = TAILQ_HEAD_INITIALIZER(ready);

    pthread_mutex_lock(&completing);
    take_ready(&ready, occasion);
    consume(&ready, buffer_complete);
    pthread_mutex_unlock(&completing);
}

static void *worker_run(UNUSED void *argument)
{
    while (!worker_stopping) {
        complete_ready(WORKER);
        usleep(WORKER_POLL_US);
    }
    return NULL;
}

static void worker_start(void)
{
    sigset_t all, previous;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    if (pthread_create(&worker, NULL, worker_run, NULL) != 0)
        crash("cannot start the worker thread");
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

/* Returns the calling thread's open buffer, with room unless even a new one has none. */
static struct buffer *lock_buffer(CUpti_BuffersCallbackRequestFunc request, size_t size)
{
    static _Thread_local char this_thread;
    const void *owner = per_thread_buffers ? &this_thread : NULL;
    struct buffer *buffer;

    pthread_mutex_lock(&lock);
    for (buffer = TAILQ_FIRST(&open_buffers); buffer && buffer->owner != owner;)
        buffer = TAILQ_NEXT(buffer, link);
    if (buffer && buffer_fits(buffer, size))
        return buffer;
    if (buffer)
        buffer_close(buffer, true);
    pthread_mutex_unlock(&lock);

    buffer = buffer_request(request, owner);
    pthread_mutex_lock(&lock);
    TAILQ_INSERT_HEAD(&open_buffers, buffer, link);
    return buffer;
}

void buffers_append(const void *record, size_t times_at, const struct timing *timing)
{
    CUpti_BuffersCallbackRequestFunc request = request_callback;
    size_t size = activity_record_size(((const CUpti_Activity *)record)->kind);

    if (!request) {
        buffers_drop(1);
        return;
    }

    struct buffer *buffer = lock_buffer(request, size);

    if (buffer_fits(buffer, size)) {
        if (times_at)
            buffer->pending[buffer->pending_count++] =
                (struct pending){buffer->used + times_at, timing->finishes_ns, timing->hold};
        memcpy(buffer->bytes + buffer->used, record, size);
        buffer->used += size;
        buffer->records++;
    } else {
        buffers_drop(1);
    }
    pthread_mutex_unlock(&lock);
}

static void release_all(struct buffer_list *list, int64_t now_ns)
{
    for (struct buffer *buffer = TAILQ_FIRST(list); buffer; buffer = TAILQ_NEXT(buffer, link)) {
        for (size_t i = 0; i < buffer->pending_count; i++) {
            struct pending *pending = &buffer->pending[i];
            uint64_t *times = (uint64_t *)(buffer->bytes + pending->times_at);

            if (pending->hold == HOLD_NONE)
                continue;
            if (pending->hold == HOLD_QUEUED)
                times[0] += now_ns;
            times[1] += now_ns;
            pending->finishes_ns += now_ns;
            pending->hold = HOLD_NONE;
        }
    }
}

void buffers_release(int64_t now_ns)
{
    pthread_mutex_lock(&lock);
    release_all(&open_buffers, now_ns);
    release_all(&closed_buffers, now_ns);
    pthread_mutex_unlock(&lock);
}

static void step_all(struct buffer_list *list, int64_t by_ns)
{
    for (struct buffer *buffer = TAILQ_FIRST(list); buffer; buffer = TAILQ_NEXT(buffer, link)) {
        for (size_t i = 0; i < buffer->pending_count; i++) {
            if (buffer->pending[i].hold == HOLD_NONE)
                buffer->pending[i].finishes_ns += by_ns;
        }
    }
}

/* Records keep the times that they were given, and finish when they would have. */
void buffers_clock_stepped(int64_t by_ns)
{
    pthread_mutex_lock(&lock);
    step_all(&open_buffers, by_ns);
    step_all(&closed_buffers, by_ns);
    pthread_mutex_unlock(&lock);
}

void buffers_drop(size_t records)
{
    unreported_drops += records;
    driver->counts.dropped += records;
}

void buffers_set_per_thread(bool per_thread)
{
    per_thread_buffers = per_thread;
}

/* The client never sees these buffers again. */
void buffers_reset(void)
{
    request_callback = NULL;
    pthread_mutex_lock(&lock);
    consume(&open_buffers, buffer_free);
    consume(&closed_buffers, buffer_free);
    pthread_mutex_unlock(&lock);
}

void buffers_stop(void)
{
    if (worker_started && !atomic_exchange(&worker_stopping, true))
        pthread_join(worker, NULL);
}

EXPORTED CUptiResult
cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                               CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    ENTER();
    if (!funcBufferRequested || !funcBufferCompleted)
        return CUPTI_ERROR_INVALID_PARAMETER;
    complete_callback = funcBufferCompleted;
    request_callback = funcBufferRequested;
    if (!atomic_exchange(&worker_started, true))
        worker_start();
    return CUPTI_SUCCESS;
}

/* Only headers from 13.2 declare this. It is accepted, but gives no records. */
EXPORTED CUptiResult register_v2(void *subscriber, void *request,
                                 void *complete) __asm__("cuptiActivityRegisterCallbacks_v2");

CUptiResult register_v2(UNUSED void *subscriber, UNUSED void *request, UNUSED void *complete)
{
    ENTER();
    return CUPTI_SUCCESS;
}

EXPORTED CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    ENTER();
    if (flush_forbidden)
        crash("a flush inside a buffer or resource callback");
    if (!request_callback)
        return CUPTI_ERROR_INVALID_OPERATION;
    if (flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) {
        complete_ready(FORCED_FLUSH);
        driver->counts.forced_flushes++;
    } else {
        complete_ready(PLAIN_FLUSH);
        driver->counts.plain_flushes++;
    }
    return CUPTI_SUCCESS;
}

EXPORTED CUptiResult cuptiActivityGetNumDroppedRecords(UNUSED CUcontext context,
                                                       UNUSED uint32_t streamId, size_t *dropped)
{
    ENTER();
    *dropped = atomic_exchange(&unreported_drops, 0);
    return CUPTI_SUCCESS;
}
