#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/standin/job/job.h"
#include "tests/standin/words.h"

#define MAX_GRAPHS 256
#define MAX_NAME_SLOTS 8
#define NAME_SLOT_BYTES 256
#define WHOLE_GRAPHS KIND_BIT(CUPTI_ACTIVITY_KIND_GRAPH_TRACE)

/* One run of a kernel, copy or memset. */
struct work {
    const struct step *step;
    const struct step *place; /* names the GPU, context and stream: a node's is its launch */
    uint32_t correlation;
    uint32_t graph, node;
    uint64_t also_traced;
    struct timing timing;
};

typedef void record_function(const struct work *work);

struct node {
    struct step step;
    record_function *record;
};

struct graph {
    struct node *nodes;
    size_t node_count;
    bool instantiated;
    uint64_t traced_kinds; /* those that were enabled when it was instantiated */
};

static struct graph graphs[MAX_GRAPHS];
static _Thread_local struct graph *capturing;

#define WORK_FIELDS(work)                                                          \
    .deviceId = (work)->place->gpu, .contextId = driver_context_id((work)->place), \
    .streamId = stream_id((work)->place), .correlationId = (work)->correlation,    \
    .graphId = (work)->graph
#define NODE_FIELDS(work) \
    WORK_FIELDS(work), .graphNodeId = (uint64_t)(work)->graph << 32 | (work)->node

/* A slot keeps its address while its text changes. */
static const char *kernel_name(const struct step *step)
{
    static char slots[MAX_NAME_SLOTS][NAME_SLOT_BYTES];

    if (!step->slot || !step->name)
        return step->name;

    char *slot = slots[(uint64_t)step->slot % MAX_NAME_SLOTS];

    if (strcmp(slot, step->name) != 0)
        snprintf(slot, NAME_SLOT_BYTES, "%s", step->name);
    return slot;
}

static void record_kernel(const struct work *work)
{
    const struct step *step = work->step;
    CUpti_ActivityKernel10 record = {
        .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
        NODE_FIELDS(work),
        .name = kernel_name(step),
        .gridX = (int32_t)step->grid[0],
        .gridY = (int32_t)step->grid[1],
        .gridZ = (int32_t)step->grid[2],
        .blockX = (int32_t)step->block[0],
        .blockY = (int32_t)step->block[1],
        .blockZ = (int32_t)step->block[2],
        .registersPerThread = step->registers,
        .staticSharedMemory = (int32_t)step->static_shared,
        .dynamicSharedMemory = (int32_t)step->dynamic_shared,
    };

    driver_record(&record, &work->timing, work->also_traced);
}

/* The memory at one end of a copy, if the line does not say: the letter of "h2d" tells. */
static int memory_at(const struct step *step, const char *word, int kind, size_t letter)
{
    const char *name = words_name(&copy_words, kind);
    int usual = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;

    if (name && name[letter] == 'h')
        usual = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
    else if (name && name[letter] == 'a')
        usual = CUPTI_ACTIVITY_MEMORY_KIND_ARRAY;
    return step_word(step, &memory_words, word, usual);
}

#define COPY_FIELDS(work, copy_kind)                                                        \
    NODE_FIELDS(work), .copyKind = (copy_kind), .bytes = (work)->step->bytes,               \
                       .srcKind = memory_at((work)->step, (work)->step->src, copy_kind, 0), \
                       .dstKind = memory_at((work)->step, (work)->step->dst, copy_kind, 2)

static void record_peer_copy(const struct work *work, int kind)
{
    uint32_t source = or_else(work->step->src_gpu, work->place->gpu);
    CUpti_ActivityMemcpyPtoP4 record = {
        .kind = CUPTI_ACTIVITY_KIND_MEMCPY2,
        COPY_FIELDS(work, kind),
        .srcDeviceId = source,
        .srcContextId = source + 1,
        .dstDeviceId = work->step->dst_gpu,
        .dstContextId = work->step->dst_gpu + 1,
    };

    driver_record(&record, &work->timing, work->also_traced);
}

static void record_copy(const struct work *work)
{
    bool peer = work->step->dst_gpu != UNSET;
    int kind = step_word(work->step, &copy_words, work->step->kind,
                         peer ? CUPTI_ACTIVITY_MEMCPY_KIND_PTOP : CUPTI_ACTIVITY_MEMCPY_KIND_HTOD);
    CUpti_ActivityMemcpy6 record = {
        .kind = CUPTI_ACTIVITY_KIND_MEMCPY,
        COPY_FIELDS(work, kind),
        .copyCount = 1,
    };

    if (peer)
        record_peer_copy(work, kind);
    else
        driver_record(&record, &work->timing, work->also_traced);
}

static void record_memset(const struct work *work)
{
    const struct step *step = work->step;
    CUpti_ActivityMemset4 record = {
        .kind = CUPTI_ACTIVITY_KIND_MEMSET,
        NODE_FIELDS(work),
        .bytes = step->bytes,
        .value = step->value,
        .memoryKind =
            step_word(step, &memory_words, step->memory, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE),
    };

    driver_record(&record, &work->timing, work->also_traced);
}

static void submit(const struct step *step, uint32_t correlation, record_function *record)
{
    if (capturing) {
        size_t count = ++capturing->node_count;

        capturing->nodes = checked(reallocarray(capturing->nodes, count, sizeof(struct node)));
        capturing->nodes[count - 1] = (struct node){*step, record};
        driver_notify_resource(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, step, NULL);
        return;
    }

    struct work work = {
        step, step, correlation, step->graph, step->node, 0, stream_enqueue(step, step, wall_ns())};

    if (!step->graph || !(driver_enabled_kinds() & WHOLE_GRAPHS))
        record(&work);
}

#define WORK_COMMAND(name, record)                                           \
    static void submit_##name(const struct step *step, uint32_t correlation) \
    {                                                                        \
        submit(step, correlation, record);                                   \
    }                                                                        \
    static void run_##name(const struct step *step)                          \
    {                                                                        \
        call_make(step, submit_##name);                                      \
    }

WORK_COMMAND(kernel, record_kernel)
WORK_COMMAND(memcpy, record_copy)
WORK_COMMAND(memset, record_memset)

static struct graph *graph_of(const struct step *step)
{
    if (step->graph < 1 || step->graph >= MAX_GRAPHS)
        step_fail(step, "a graph is numbered from 1 to %d", MAX_GRAPHS - 1);
    return &graphs[step->graph];
}

static void run_capture(const struct step *step)
{
    call_make(step, NULL);
    capturing = graph_of(step);
    capturing->node_count = 0;
}

static void instantiate(const struct step *step, UNUSED uint32_t correlation)
{
    if (!capturing)
        step_fail(step, "this thread is capturing no graph");
    capturing->instantiated = true;
    capturing->traced_kinds = driver_enabled_kinds();
    capturing = NULL;
    driver_notify_resource(CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED, step, NULL);
}

static void run_instantiate(const struct step *step)
{
    call_make(step, instantiate);
}

/* Queues the nodes, and returns the times of them all together. */
static struct timing launch_nodes(const struct graph *graph, struct work work, bool recorded)
{
    int64_t now_ns = wall_ns();
    struct timing all = timing_of(work.place, now_ns);

    for (work.node = 0; work.node < graph->node_count; work.node++) {
        work.step = &graph->nodes[work.node].step;
        work.timing = stream_enqueue(work.place, work.step, now_ns);
        if (recorded)
            graph->nodes[work.node].record(&work);
        if (work.node == 0)
            all = work.timing;
        all.end = work.timing.end;
        all.finishes_ns = work.timing.finishes_ns;
        if (all.hold == HOLD_NONE && work.timing.hold != HOLD_NONE)
            all.hold = HOLD_RUNNING;
    }
    return all;
}

static void launch(const struct step *step, uint32_t correlation)
{
    const struct graph *graph = graph_of(step);
    bool whole = (driver_enabled_kinds() | graph->traced_kinds) & WHOLE_GRAPHS;
    struct work work = {step, step, correlation, step->graph, .also_traced = graph->traced_kinds};
    CUpti_ActivityGraphTrace2 record = {
        .kind = CUPTI_ACTIVITY_KIND_GRAPH_TRACE,
        WORK_FIELDS(&work),
        .endDeviceId = step->gpu,
        .endContextId = driver_context_id(step),
    };

    if (whole && graph->instantiated && !(graph->traced_kinds & WHOLE_GRAPHS)) {
        fputs("stand-in CUPTI: GRAPH_TRACE was enabled after the graph was instantiated\n", stderr);
        abort();
    }
    work.timing = launch_nodes(graph, work, !whole);
    driver_record(&record, &work.timing, graph->traced_kinds);
}

static void run_launch(const struct step *step)
{
    call_make(step, launch);
}

const struct command work_commands[] = {
    {"kernel", run_kernel, "cudaLaunchKernel_v7000", "name"},
    {"memcpy", run_memcpy, "cudaMemcpyAsync_v3020", "kind"},
    {"memset", run_memset, "cudaMemsetAsync_v3020", NULL},
    {"capture", run_capture, "cudaStreamBeginCapture_v10000", "graph"},
    {"instantiate", run_instantiate, "cudaGraphInstantiate_v12000", NULL},
    {"launch", run_launch, "cudaGraphLaunch_v10000", "graph"},
    {0},
};
