/*
 * The batch being filled. The pump's thread alone touches it.
 *
 * A decoder counts its record with batch_count, takes a row from batch_add_span or batch_add_work,
 * and writes every other column of that row in `tables`. Between two records the pump seals the
 * batch if batch_is_full, so a decoder always has room for one row and two texts.
 */
#pragma once

#include "agent/interner.h"
#include "agent/timebase.h"
#include "proto/names.h"

#define NAME_CACHE_SIZE 1024

/* The keys of the tables that rows refer to. They have no padding, being compared as bytes. */
struct origin {
    uint32_t device, context, stream, graph_id;
    uint64_t thread_id;
};

struct shape {
    uint32_t name, grid[3], block[3], registers, static_shared_bytes, dynamic_shared_bytes;
};

struct caller {
    uint32_t name, api, thread_id, result;
};

struct work {
    struct span span;
    struct origin origin;
    uint64_t correlation_id;
    int64_t launch_ns;
    uint32_t graph_node;
};

struct batch {
    Wl__Batch tables;
    /* Changes whenever the rows are cleared, and so tells whether a row number still holds. */
    uint64_t generation;

    uint32_t rows; /* in all tables together */
    struct {
        uint32_t rows;
        struct span span;
    } held[CATEGORY_COUNT];
    uint64_t produced[CATEGORY_COUNT];

    struct interner texts, origins, shapes, callers;
    struct known_name {
        const char *address;
        uint64_t epoch;
        uint32_t text;
    } names[NAME_CACHE_SIZE];
    uint64_t names_epoch;
    Wl__RecentLaunches *recent_launches;
    Wl__Device *devices[BATCH_MAX_DEVICES];
};

/* Returns 0 or -ENOMEM. A batch lasts as long as the process. */
int batch_init(struct batch *batch);

static inline bool batch_is_full(const struct batch *batch)
{
    return batch->rows >= TABLE_MAX_ROWS || !interner_has_room(&batch->texts, 2, TEXT_MAX_SIZE);
}

/* Counts a record as produced, whether it becomes a row or a loss. */
static inline void batch_count(struct batch *batch, Wl__Category category)
{
    batch->produced[category]++;
}

/* A text's number, or 0 for NULL. A text is cut at TEXT_MAX_SIZE. */
uint32_t batch_text(struct batch *batch, const char *text);

/* The same, but the text at an address is read only once between calls of batch_forget_names. */
uint32_t batch_name(struct batch *batch, const char *name);

static inline void batch_forget_names(struct batch *batch)
{
    batch->names_epoch++;
}

uint32_t batch_shape(struct batch *batch, const struct shape *shape);
uint32_t batch_caller(struct batch *batch, const struct caller *caller);

uint32_t batch_add_span(struct batch *batch, Wl__Category category, Wl__Spans *spans,
                        struct span span);
uint32_t batch_add_work(struct batch *batch, Wl__Category category, Wl__Work *table,
                        const struct work *work);

void batch_add_release(struct batch *batch, int64_t time_ns, uint64_t address);
void batch_add_nvtx_end(struct batch *batch, uint64_t id, struct span span);

/* Copies the device. This and every later batch lists it. */
void batch_add_device(struct batch *batch, const Wl__Device *device);

/* Makes `tables` ready to pack. Only batch_clear or batch_drop may follow. */
void batch_finish(struct batch *batch);

void batch_clear(struct batch *batch);

/* Turns the rows into losses. The ends of earlier rows stay for the next batch. */
void batch_drop(struct batch *batch);
