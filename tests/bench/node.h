/*
 * Makes up what the jobs of a node with eight GPUs record, the same on every run.
 *
 * Each job repeats a step of a model, with jitter in every time. It seals a batch as an agent does,
 * out of phase with the others, so a batch overlaps in time with those before and after it.
 */
#pragma once

#include "tests/load/sender.h"

#define NODE_JOBS 8
#define NODE_NAMES 300
#define NODE_SHAPES 900

struct workload {
    const char *name;
    bool graph;
    int64_t period_ns; /* from one kernel of a job to the next, on average */
};

/* A column for each member of a shape. Names count from 1. */
struct node_shapes {
    uint64_t name[NODE_SHAPES], grid_x[NODE_SHAPES], grid_y[NODE_SHAPES], block_x[NODE_SHAPES],
        registers[NODE_SHAPES], shared_bytes[NODE_SHAPES];
};

struct node {
    const struct workload *workload;
    struct node_shapes shapes;
    uint64_t draws;
    struct node_job {
        int64_t kernels, correlation_id;
        int64_t seal_ns, call_ns, idle_ns[SENDER_STREAMS];
    } jobs[NODE_JOBS];
};

/* Ends the program if there is no such workload. */
void node_init(struct node *node, const char *workload);

/* Makes the batch that is sealed next, and returns whose it is. */
size_t node_run(struct node *node, struct kernel_columns *batch);

/* The next count of kernels on standard input, or 0 at its end. */
size_t read_order(void);
