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
#define SIZE_STEP 4
/* Buffers grow as soon as one comes back full within this long of being lent. */
#define QUICK_RETURN_NS (100 * NS_PER_MS)
/* They shrink when a period's records would not half fill one. */
#define SHRINK_PERIOD_NS (200 * NS_PER_MS)
/* With this much waiting, the pump is not left to wake by itself. */
#define HURRY_SIZE (2 * MIB)

#define POOL_MAX 16
/* Completed buffers beyond this are counted and dropped. */
#define QUEUE_BUDGET (32 * MIB)
/* CUPTI before 12.9 crashes on a NULL buffer, so these stand by for when malloc fails. */
#define RESERVE_COUNT 64

struct buffer {
    struct buffer *next;
    size_t size, used;
    int64_t lent_ns;
    bool reserved;
    alignas(16) uint8_t records[];
};

static struct {
    /* Nothing is locked or allocated under it. A forked child has no CUDA, and never takes it. */
    pthread_mutex_t lock;
    struct buffer *pool, *lent, *queue, **queue_end;
    size_t pool_count;
    atomic_size_t size; /* of the buffers to lend; written under the lock */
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
    int64_t now_ns = monotonic_ns();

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
        buffer->lent_ns = now_ns;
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

/* Each swap costs the job about 20 us. A quick return means that the work, too, was quick. */
static void grow_if_quick(const struct buffer *buffer)
{
    if (buffer->size == atomic_load(&buffers.size) && buffer->size < LARGEST_SIZE &&
        buffer->used > buffer->size / 2 && monotonic_ns() - buffer->lent_ns < QUICK_RETURN_NS)
        set_size(buffer->size * SIZE_STEP);
}

bool buffers_complete(uint8_t *records, size_t used)
{
    struct buffer *buffer = take_back(records);

    if (!buffer)
        return false;
    buffer->used = used;
    buffer->next = NULL;
    grow_if_quick(buffer);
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
        if (atomic_load(&queued_bytes) >= HURRY_SIZE)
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

static void shrink_if_slow(size_t bytes_read)
{
    static int64_t since_ns;
    static size_t bytes;
    size_t size = atomic_load(&buffers.size);

    bytes += bytes_read;
    if (monotonic_ns() - since_ns < SHRINK_PERIOD_NS)
        return;
    while (size > SMALLEST_SIZE && size > 2 * bytes)
        size /= SIZE_STEP;
    set_size(size);
    since_ns = monotonic_ns();
    bytes = 0;
}

/* The records are in the cache of the core that wrote them. A kernel's takes four lines. */
static void prefetch_after(const CUpti_Activity *record)
{
    for (size_t line = 0; line < 4; line++)
        __builtin_prefetch((const char *)record + PREFETCH_DISTANCE + line * CACHE_LINE_SIZE);
}

void buffers_read(struct buffer *list, void (*handle)(const CUpti_Activity *record))
{
    size_t bytes_read = 0;

    for (struct buffer *next; list; list = next) {
        next = list->next;
        for (CUpti_Activity *record = NULL; next_record(list, &record);) {
            prefetch_after(record);
            handle(record);
        }
        bytes_read += list->used;
        atomic_fetch_sub(&queued_bytes, list->size);
        buffer_recycle(list);
    }
    shrink_if_slow(bytes_read);
}

void buffers_wait_read(int64_t timeout_ns)
{
    int64_t deadline = monotonic_ns() + timeout_ns;

    pump_wake();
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
