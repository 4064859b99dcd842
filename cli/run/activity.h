/*
 * Each GPU's busy time, from one pass over the GPU work in time order.
 *
 * That is the order of the tables' keys, so nothing is sorted; in SQL the union of intervals takes
 * a window function, which sorts every row. gpu_usage cannot give it: its unions are of one process
 * each, and processes overlap.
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
};

/* Call activity_release afterwards, after a failure too. */
int activity_measure(struct activity *activity, sqlite3 *db, struct problem *problem);

void activity_release(struct activity *activity);
