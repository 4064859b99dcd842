/*
 * Carries events from the job's threads to the pump.
 *
 * Each thread that has something to say gets a lane: a chain of chunks that it alone appends to and
 * the pump alone reads and frees. Nothing here takes a lock or waits. When all lanes together reach
 * their budget, events are counted and dropped.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "agent/events.h"

#define OPEN_CALLS_MAX 8
#define STREAM_CACHE_SIZE 8
#define NVTX_DOMAINS_MAX 256

struct chunk;
struct nvtx_stack;

struct lane {
    /* The thread's own. */
    struct chunk *tail;
    size_t written;
    struct open_call {
        int64_t start_ns;
        uint32_t correlation_id;
        uint16_t call;
    } open_calls[OPEN_CALLS_MAX];
    unsigned open_call_count;
    struct known_stream {
        const void *context, *handle;
        uint32_t id, epoch;
    } streams[STREAM_CACHE_SIZE];
    uint32_t nvtx_depth[NVTX_DOMAINS_MAX];

    /* The pump's own. */
    struct chunk *head;
    size_t read;
    uint64_t last_work_id;         /* plus 1 */
    struct nvtx_stack *nvtx_stack; /* freed with the lane */
    struct lane *next;

    uint32_t thread_id;
    atomic_bool ended;
};

/* Returns false if there can be no lanes. Call it once, before anything else here. */
bool lanes_init(void);

/* Whether the job's threads should record new calls and ranges. */
void lanes_set_open(bool open);
bool lanes_are_open(void);

/* The calling thread's lane, or NULL. lane_get makes one if it can. */
struct lane *lane_find(void);
struct lane *lane_get(void);

/*
 * Room for an event of `size` bytes with its header filled, or NULL. The pump sees it after
 * lane_commit. An event that ends something gets room even when the budget is spent.
 */
void *lane_reserve(struct lane *lane, enum event_type type, size_t size);
void lane_commit(struct lane *lane, const struct event *event);

/* Counts a record that found no room. */
void lanes_count_dropped(Wl__Category category);

/* Passes on each event committed before the call, lane by lane, and notes what was dropped. */
void lanes_read(void (*handle)(struct lane *lane, const struct event *event));

/* In a forked child: forgets the parent's lanes. */
void lanes_reset(void);
