#include "tests/bench/node.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/hash.h"

#define STEP_KERNELS 1500
#define SEAL_PERIOD_NS (400 * NS_PER_MS)
#define DAY_NS (NS_PER_S * 3600 * 24)
#define LAUNCH_DELAY_NS 5000
#define SIDE_STREAM_SHARE 16

static const struct workload workloads[] = {
    {"eager", false, 14000},
    {"graph", true, 5700},
    {"slow-graph", true, 50000},
};

static const struct workload *find_workload(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(workloads); i++) {
        if (strcmp(name, workloads[i].name) == 0)
            return &workloads[i];
    }
    errx(2, "no such workload: %s", name);
}

/* A number below `limit` that depends on the two keys alone. */
static int64_t pick(uint64_t topic, uint64_t key, int64_t limit)
{
    return (int64_t)(hash_mix(hash_mix(topic, key << 8), key) % (uint64_t)limit);
}

/* Within a quarter of `typical`, either way. */
static int64_t jitter(struct node *node, int64_t typical)
{
    return typical - typical / 4 + pick('j', node->draws++, typical / 2 + 1);
}

/* A batch that fills up is sealed early. */
static int64_t seal_period(struct node *node)
{
    return jitter(node, MIN(SEAL_PERIOD_NS, node->workload->period_ns * TABLE_MAX_ROWS));
}

void node_init(struct node *node, const char *workload)
{
    int64_t yesterday_ns = (wall_ns() / DAY_NS - 1) * DAY_NS;

    *node = (struct node){.workload = find_workload(workload)};
    for (size_t i = 0; i < NODE_SHAPES; i++) {
        node->shapes.name[i] = 1 + i % NODE_NAMES;
        node->shapes.grid_x[i] = 1 + pick('x', i, 4096);
        node->shapes.grid_y[i] = 1 << pick('y', i, 4);
        node->shapes.block_x[i] = 64 << pick('b', i, 4);
        node->shapes.registers[i] = 16 + pick('r', i, 200);
        node->shapes.shared_bytes[i] = KIB * pick('m', i, 48);
    }
    for (int64_t i = 0; i < NODE_JOBS; i++) {
        struct node_job *job = &node->jobs[i];

        job->call_ns = yesterday_ns + node->workload->period_ns * STEP_KERNELS * i / NODE_JOBS;
        job->seal_ns = job->call_ns + seal_period(node) * (i + 1) / NODE_JOBS;
    }
}

/* Most kernels are short and a few are long. Together they keep the GPU about two thirds busy. */
static int64_t usual_duration(const struct node *node, uint64_t shape)
{
    return node->workload->period_ns * (pick('l', shape, 16) == 0 ? 48 : 2 + pick('d', shape, 5)) /
           10;
}

/* Calls that are not recorded take correlation ids too. */
static void call(struct node *node, struct node_job *job, int64_t position)
{
    if (!node->workload->graph)
        job->call_ns += jitter(node, node->workload->period_ns);
    else if (position == 0)
        job->call_ns += job->kernels > 0 ? node->workload->period_ns * STEP_KERNELS : 0;
    else
        return;
    job->correlation_id += 1 + pick('c', position, 12);
}

/* Returns when the kernel ends. */
static int64_t launch(struct node *node, struct node_job *job, struct kernel_columns *batch)
{
    int64_t position = job->kernels % STEP_KERNELS;
    uint64_t shape = pick('s', position, NODE_SHAPES);
    size_t stream = pick('q', position, SIDE_STREAM_SHARE) == 0;
    size_t i = batch->rows++;

    call(node, job, position);
    job->kernels++;

    /* A side stream's kernel waits for the main stream, and then runs beside it. */
    int64_t ready_ns = MAX(job->idle_ns[0], job->idle_ns[stream]) + jitter(node, 1000);
    int64_t launched_ns = job->call_ns + jitter(node, LAUNCH_DELAY_NS);
    batch->start_ns[i] = MAX(ready_ns, launched_ns);
    batch->duration_ns[i] = jitter(node, usual_duration(node, shape));
    batch->stream[i] = stream;
    batch->shape[i] = shape;
    batch->graph_node[i] = position;
    batch->correlation_id[i] = job->correlation_id;
    batch->lead_ns[i] = batch->start_ns[i] - job->call_ns;
    batch->call_ns[i] = job->call_ns;
    batch->call_duration_ns[i] = jitter(node, LAUNCH_DELAY_NS);
    job->idle_ns[stream] = batch->start_ns[i] + (int64_t)batch->duration_ns[i];
    return job->idle_ns[stream];
}

size_t node_run(struct node *node, struct kernel_columns *batch)
{
    struct node_job *job = node->jobs;
    int64_t end_ns = 0;

    for (size_t i = 1; i < NODE_JOBS; i++) {
        if (node->jobs[i].seal_ns < job->seal_ns)
            job = &node->jobs[i];
    }
    for (batch->rows = 0; end_ns < job->seal_ns && batch->rows < TABLE_MAX_ROWS;)
        end_ns = launch(node, job, batch);
    job->seal_ns = end_ns + seal_period(node);
    return job - node->jobs;
}

size_t read_order(void)
{
    char line[32];

    fflush(stdout);
    return fgets(line, sizeof(line), stdin) ? strtoull(line, NULL, 10) : 0;
}
