/*
 * Each GPU's busy time, and the span of its work.
 *
 * gpu_usage has the busy time of each second, but as a union for one process, and processes
 * overlap. So the head of the trace, up to the last second in which any shared a GPU, is read from
 * the detail. So is its tail, for the exact end. The detail comes in the order of its keys,
 * unsorted.
 */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

#include "common/problem.h"

#define ACTIVITY_MAX_GPUS 256

struct gpu_activity {
    int64_t gpu; /* -1 if unknown */
    char *name;
    int64_t kernels;
    int64_t busy_ns; /* during which it ran any kernel, copy, memset or graph */
    int64_t start_ns;
    int64_t end_ns;
};

struct activity {
    struct gpu_activity gpus[ACTIVITY_MAX_GPUS]; /* those that did work, by number */
    size_t gpu_count;
    int64_t head_end_ns;
    int64_t tail_start_ns;
};

/* Call activity_release afterwards, after a failure too. */
int activity_measure(struct activity *activity, sqlite3 *db, struct problem *problem);

void activity_release(struct activity *activity);
