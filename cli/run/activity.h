/*
 * Each GPU's busy time and the costliest kernels, from one pass over the GPU work in time order.
 *
 * That is the order of the tables' keys, so nothing is sorted. In SQL the union of intervals takes
 * a window function and the ranking a GROUP BY, and each sorts every row.
 */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

#include "common/problem.h"

#define ACTIVITY_MAX_GPUS 256
#define ACTIVITY_TOP_KERNELS 5

struct gpu_activity {
    int64_t gpu; /* -1 if unknown */
    char *name;
    int64_t kernels;
    int64_t busy_ns; /* during which it ran any kernel, copy, memset or graph */
    int64_t start_ns;
    int64_t end_ns;
};

struct kernel_activity {
    const char *name;
    uint64_t hash; /* of the name */
    int64_t calls;
    int64_t total_ns;
};

struct activity {
    struct gpu_activity gpus[ACTIVITY_MAX_GPUS]; /* those that did work, by number */
    size_t gpu_count;
    struct kernel_activity top[ACTIVITY_TOP_KERNELS]; /* the longest total first */
    size_t top_count;
    int64_t kernel_ns; /* of all kernels */
    void *kernels;     /* a tsearch tree of them */
};

/* Call activity_release afterwards, after a failure too. */
int activity_measure(struct activity *activity, sqlite3 *db, struct problem *problem);

void activity_release(struct activity *activity);
