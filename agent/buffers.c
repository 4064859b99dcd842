#include "agent/buffers.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "agent/decode_activity.h"
#include "agent/launches.h"
#include "agent/notes.h"
#include "agent/pump.h"
#include "agent/tracer.h"

#define SMALLEST_SIZE (16 * KIB)
#define LARGEST_SIZE (256 * KIB)
/* A buffer is sized to fill in about this long. */
#define FILL_TIME_NS (25 * NS_PER_MS)
#define RESIZE_PERIOD_NS (200 * NS_PER_MS)

#define POOL_MAX 16
/* Completed buffers beyond this are counted and dropped. */
#define QUEUE_BUDGET (32 * MIB)
/* CUPTI before 12.9 crashes on a NULL buffer, so these stand by for when malloc fails. */
#define RESERVE_COUNT 64

struct buffer {
    struct buffer *next;
    size_t size, used;
    bool reserved;
    alignas(16) uint8_t records[];
};

static struct {
    /* Nothing is locked or allocated under it. A forked child has no CUDA, and never takes it. */
    pthread_mutex_t lock;
    struct buffer *pool, *lent, *queue, **queue_end;
    size_t pool_count;
    size_t size; /* of the buffers to lend */
} buffers = {.lock = PTHREAD_MUTEX_INITIALIZER, .queue_end = &buffers.queue, .size = SMALLEST_SIZE};

static alignas(16) uint8_t reserve[RESERVE_COUNT][sizeof(struct buffer) + SMALLEST_SIZE];
static atomic_bool reserve_taken[RESERVE_COUNT];

static atomic_size_t queued_bytes; /* in the queue or being read */
static atomic_bool unreadable, ran_out;

static struct buffer *take_reserve(void)
{
    atomic_store(&ran_out, true);
    tracer_wake(); /* to stop recording before the reserve is spent */
    for (size_t i = 0; i < RESERVE_COUNT; i++) {
        if (!atomic_exchange(&reserve_taken[i], true)) {
            struct buffer *buffer = (struct buffer *)reserve[i];

            *buffer = (struct buffer){.size = SMALLEST_SIZE, .reserved = true};
            return buffer;
        }
    }
    return NULL;
}

static struct buffer *buffer_new(size_t size)
{
    struct buffer *buffer = malloc(sizeof(*buffer) + size);

    if (!buffer)
        return take_reserve();
    *buffer = (struct buffer){.size = size};
    return buffer;
}

static void buffer_free(struct buffer *buffer)
{
    if (buffer->reserved)
        atomic_store(&reserve_taken[((uint8_t *)buffer - reserve[0]) / sizeof(reserve[0])], false);
    else
        free(buffer);
}

static void buffer_recycle(struct buffer *buffer)
{
    pthread_mutex_lock(&buffers.lock);
    bool pooled = buffer->size == buffers.size && buffers.pool_count < POOL_MAX;
    if (pooled) {
        buffer->next = buffers.pool;
        buffers.pool = buffer;
        buffers.pool_count++;
    }
    pthread_mutex_unlock(&buffers.lock);
    if (!pooled)
        buffer_free(buffer);
}

void buffers_request(uint8_t **records, size_t *size)
{
    pthread_mutex_lock(&buffers.lock);
    struct buffer *buffer = buffers.pool;
    size_t wanted = buffers.size;
    if (buffer) {
        buffers.pool = buffer->next;
        buffers.pool_count--;
    } else {
        pthread_mutex_unlock(&buffers.lock);
        buffer = buffer_new(wanted);
        pthread_mutex_lock(&buffers.lock);
    }
    if (buffer) {
        buffer->next = buffers.lent;
        buffers.lent = buffer;
    }
    pthread_mutex_unlock(&buffers.lock);

    *records = buffer ? buffer->records : NULL;
    *size = buffer ? buffer->size : 0;
}

static struct buffer *take_back(const uint8_t *records)
{
    struct buffer **link = &buffers.lent;

    pthread_mutex_lock(&buffers.lock);
    while (*link && (*link)->records != records)
        link = &(*link)->next;
    struct buffer *buffer = *link;
    if (buffer)
        *link = buffer->next;
    pthread_mutex_unlock(&buffers.lock);
    return buffer;
}

static void note_unreadable(void)
{
    note_loss(WL__LOSS_CAUSE__LOSS_CAUSE_CUPTI_DROPPED, WL__CATEGORY__CATEGORY_NONE, 0, wall_ns(),
              wall_ns());
    launches_request_forget();
}

/* Steps through a buffer from `*record`, which is NULL at first. */
static bool next_record(struct buffer *buffer, CUpti_Activity **record)
{
    static atomic_bool noted;

    if (buffer->used == 0)
        return false;
    if (atomic_load_explicit(&unreadable, memory_order_relaxed)) {
        note_unreadable();
        return false;
    }

    CUptiResult result = cupti.ActivityGetNextRecord(buffer->records, buffer->used, record);
    if (result != CUPTI_SUCCESS && result != CUPTI_ERROR_MAX_LIMIT_REACHED) {
        if (!atomic_exchange(&noted, true))
            cupti_check(result, "cuptiActivityGetNextRecord");
        note_unreadable();
    }
    return result == CUPTI_SUCCESS;
}

static void buffer_drop(struct buffer *buffer)
{
    uint64_t counts[CATEGORY_COUNT] = {0};
    int64_t now = wall_ns();

    for (CUpti_Activity *record = NULL; next_record(buffer, &record);)
        counts[activity_category(record)]++;
    for (Wl__Category category = WL__CATEGORY__CATEGORY_KERNEL; category < CATEGORY_COUNT;
         category++)
        if (counts[category] > 0)
            note_unread(category, counts[category], now, now);
    launches_request_forget();
    buffer_recycle(buffer);
}

bool buffers_complete(uint8_t *records, size_t used)
{
    struct buffer *buffer = take_back(records);

    if (!buffer)
        return false;
    buffer->used = used;
    buffer->next = NULL;
    if (used == 0) {
        buffer_recycle(buffer);
    } else if (atomic_load(&queued_bytes) + buffer->size > QUEUE_BUDGET) {
        buffer_drop(buffer);
    } else {
        atomic_fetch_add(&queued_bytes, buffer->size);
        pthread_mutex_lock(&buffers.lock);
        *buffers.queue_end = buffer;
        buffers.queue_end = &buffer->next;
        pthread_mutex_unlock(&buffers.lock);
        pump_wake();
    }
    return true;
}

struct buffer *buffers_take(void)
{
    pthread_mutex_lock(&buffers.lock);
    struct buffer *list = buffers.queue;
    buffers.queue = NULL;
    buffers.queue_end = &buffers.queue;
    pthread_mutex_unlock(&buffers.lock);
    return list;
}

static void set_size(size_t size)
{
    struct buffer *stale = NULL;

    pthread_mutex_lock(&buffers.lock);
    if (size != buffers.size) {
        stale = buffers.pool;
        buffers.pool = NULL;
        buffers.pool_count = 0;
        buffers.size = size;
    }
    pthread_mutex_unlock(&buffers.lock);

    for (struct buffer *next; stale; stale = next) {
        next = stale->next;
        buffer_free(stale);
    }
}

static void follow_rate(size_t bytes_read)
{
    static int64_t since_ns;
    static size_t bytes;
    int64_t elapsed = monotonic_ns() - since_ns;
    size_t size = SMALLEST_SIZE;

    bytes += bytes_read;
    if (elapsed < RESIZE_PERIOD_NS)
        return;
    while (size < LARGEST_SIZE && size < bytes / (size_t)(elapsed / FILL_TIME_NS))
        size *= 4;
    set_size(size);
    since_ns += elapsed;
    bytes = 0;
}

void buffers_read(struct buffer *list, void (*handle)(const CUpti_Activity *record))
{
    size_t bytes_read = 0;

    for (struct buffer *next; list; list = next) {
        next = list->next;
        for (CUpti_Activity *record = NULL; next_record(list, &record);)
            handle(record);
        bytes_read += list->used;
        atomic_fetch_sub(&queued_bytes, list->size);
        buffer_recycle(list);
    }
    follow_rate(bytes_read);
}

void buffers_wait_read(int64_t timeout_ns)
{
    int64_t deadline = monotonic_ns() + timeout_ns;

    while (atomic_load(&queued_bytes) > 0 && monotonic_ns() < deadline)
        nanosleep(&(struct timespec){.tv_nsec = 200 * NS_PER_US}, NULL);
}

void buffers_set_unreadable(bool value)
{
    atomic_store(&unreadable, value);
}

bool buffers_ran_out(void)
{
    return atomic_load(&ran_out);
}
