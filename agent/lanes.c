#include "agent/lanes.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/notes.h"
#include "agent/pump.h"

#define CHUNK_SIZE (16 * KIB)
#define LANES_BUDGET (16 * MIB)
/* An end that is lost leaves its range open for good, so ends may go this far over. */
#define ENDS_ALLOWANCE (4 * MIB)
/* With this much waiting, the pump is not left to wake by itself. */
#define HURRY_SIZE (2 * MIB)

struct chunk {
    _Atomic(struct chunk *) next; /* set once nothing more will be written here */
    atomic_size_t used;
    size_t capacity;
    alignas(8) char events[];
};

static pthread_key_t lane_key;
static atomic_bool is_open;
static _Atomic(struct lane *) newest_lane; /* threads push here; only the pump unlinks */
static atomic_size_t chunk_bytes;
static atomic_uint_fast64_t dropped[CATEGORY_COUNT];
static _Atomic int64_t dropping_since_ns;

static struct chunk *chunk_new(size_t capacity, size_t budget)
{
    size_t held = atomic_fetch_add(&chunk_bytes, capacity) + capacity;
    struct chunk *chunk = held <= budget ? malloc(sizeof(*chunk) + capacity) : NULL;

    if (held > HURRY_SIZE)
        pump_wake();
    if (!chunk) {
        atomic_fetch_sub(&chunk_bytes, capacity);
        return NULL;
    }
    atomic_init(&chunk->next, NULL);
    atomic_init(&chunk->used, 0);
    chunk->capacity = capacity;
    return chunk;
}

static void chunk_free(struct chunk *chunk)
{
    atomic_fetch_sub(&chunk_bytes, chunk->capacity);
    free(chunk);
}

static void end_lane(void *lane)
{
    atomic_store(&((struct lane *)lane)->ended, true);
}

bool lanes_init(void)
{
    return pthread_key_create(&lane_key, end_lane) == 0;
}

void lanes_set_open(bool open)
{
    atomic_store(&is_open, open);
}

bool lanes_are_open(void)
{
    return atomic_load_explicit(&is_open, memory_order_acquire);
}

struct lane *lane_find(void)
{
    return pthread_getspecific(lane_key);
}

static struct lane *lane_new(void)
{
    /* Most threads of a large pool say little, so a lane starts small. */
    struct chunk *chunk = chunk_new(KIB, LANES_BUDGET);
    struct lane *lane = chunk ? calloc(1, sizeof(*lane)) : NULL;

    if (!lane || pthread_setspecific(lane_key, lane) != 0) {
        if (chunk)
            chunk_free(chunk);
        free(lane);
        return NULL;
    }
    lane->head = lane->tail = chunk;
    lane->thread_id = syscall(SYS_gettid);
    lane->next = atomic_load(&newest_lane);
    while (!atomic_compare_exchange_weak(&newest_lane, &lane->next, lane))
        continue;
    return lane;
}

struct lane *lane_get(void)
{
    return lane_find() ?: lane_new();
}

static bool lane_grow(struct lane *lane, enum event_type type, size_t size)
{
    bool ends = type == EVENT_NO_WORK || type == EVENT_NVTX_POP || type == EVENT_NVTX_END;
    struct chunk *chunk =
        chunk_new(MAX(size, CHUNK_SIZE), LANES_BUDGET + (ends ? ENDS_ALLOWANCE : 0));

    if (!chunk)
        return false;
    atomic_store_explicit(&lane->tail->next, chunk, memory_order_release);
    lane->tail = chunk;
    lane->written = 0;
    return true;
}

void *lane_reserve(struct lane *lane, enum event_type type, size_t size)
{
    size = roundup(size, 8);
    if (!lane || (lane->written + size > lane->tail->capacity && !lane_grow(lane, type, size)))
        return NULL;

    struct event *event = (struct event *)(lane->tail->events + lane->written);
    *event = (struct event){.type = type, .size = size};
    return event;
}

void lane_commit(struct lane *lane, const struct event *event)
{
    lane->written += event->size;
    atomic_store_explicit(&lane->tail->used, lane->written, memory_order_release);
}

void lanes_count_dropped(Wl__Category category)
{
    if (!atomic_load(&dropping_since_ns))
        atomic_store(&dropping_since_ns, wall_ns());
    atomic_fetch_add(&dropped[category], 1);
}

static void note_dropped(void)
{
    int64_t now = wall_ns();
    int64_t since = atomic_exchange(&dropping_since_ns, 0) ?: now;

    for (Wl__Category category = 0; category < CATEGORY_COUNT; category++) {
        uint64_t count = atomic_exchange(&dropped[category], 0);

        if (count > 0)
            note_unread(category, count, since, now);
    }
}

static struct chunk *next_chunk(struct chunk *chunk)
{
    return atomic_load_explicit(&chunk->next, memory_order_acquire);
}

static void lane_read(struct lane *lane, void (*handle)(struct lane *, const struct event *))
{
    /* Stop at the chunk that is last now, or a busy thread could keep the pump here for good. */
    struct chunk *last = lane->head;

    while (next_chunk(last))
        last = next_chunk(last);

    for (;;) {
        struct chunk *chunk = lane->head;
        size_t used = atomic_load_explicit(&chunk->used, memory_order_acquire);
        size_t read = lane->read;

        while (read < used) {
            const struct event *event = (const struct event *)(chunk->events + read);

            __builtin_prefetch((const char *)event + PREFETCH_DISTANCE);
            handle(lane, event);
            read += event->size;
        }
        lane->read = read;
        if (chunk == last)
            return;
        lane->head = next_chunk(chunk);
        lane->read = 0;
        chunk_free(chunk);
    }
}

/* Fails for the newest lane if a newer one has just come; the next round then takes it. */
static bool lane_unlink(struct lane *previous, struct lane *lane)
{
    if (!previous)
        return atomic_compare_exchange_strong(&newest_lane, &lane, lane->next);
    previous->next = lane->next;
    return true;
}

void lanes_read(void (*handle)(struct lane *lane, const struct event *event))
{
    struct lane *previous = NULL;

    for (struct lane *lane = atomic_load(&newest_lane), *next; lane; lane = next) {
        bool ended = atomic_load(&lane->ended);

        next = lane->next;
        lane_read(lane, handle);
        if (ended && lane_unlink(previous, lane)) {
            chunk_free(lane->head);
            free(lane->nvtx_stack);
            free(lane);
        } else {
            previous = lane;
        }
    }
    note_dropped();
}

void lanes_reset(void)
{
    pthread_setspecific(lane_key, NULL);
    atomic_store(&newest_lane, NULL);
    atomic_store(&chunk_bytes, 0);
    for (size_t i = 0; i < CATEGORY_COUNT; i++)
        atomic_store(&dropped[i], 0);
}
