#include "collectord/kinds.h"

#include <string.h>
#include <sys/param.h>

#include "collectord/stage.h"

#define ROW_SIZE 64

/* Writes consecutive columns, in the order that schema/v1_tables.sql gives them. */
#define PUT(columns, ...) \
    memcpy(columns, (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}))

/* Both return where the next column goes. */
static int64_t *fill_launch(struct dictionary *dictionary, const Wl__Batch *batch,
                            const Wl__Work *work, size_t i, int64_t *row)
{
    bool has_call = batch->origins->thread_id[work->origin[i]] != 0;

    row[COLUMN_OWNER] = dictionary_origin(dictionary, work->origin[i]);
    PUT(&row[COLUMN_OWN], work->correlation_id[i], has_call ? work->lead_ns[i] : 0);
    return &row[COLUMN_OWN + 2];
}

static int64_t *fill_work(struct dictionary *dictionary, const Wl__Batch *batch,
                          const Wl__Work *work, size_t i, int64_t *row)
{
    int64_t *node = fill_launch(dictionary, batch, work, i, row);
    bool in_graph = batch->origins->graph_id[work->origin[i]] != 0;

    *node = in_graph ? work->graph_node[i] & UINT32_MAX : STAGE_NULL;
    return node + 1;
}

static void fill_kernel(struct dictionary *dictionary, const Wl__Batch *batch, size_t i,
                        int64_t *row)
{
    const Wl__Kernels *kernels = batch->kernels;

    PUT(fill_work(dictionary, batch, kernels->work, i, row),
        dictionary_shape(dictionary, kernels->shape[i]));
}

static void fill_memcpy(struct dictionary *dictionary, const Wl__Batch *batch, size_t i,
                        int64_t *row)
{
    const Wl__Memcpys *copies = batch->memcpys;

    PUT(fill_work(dictionary, batch, copies->work, i, row), copies->kind[i], copies->bytes[i],
        copies->src_memory[i], copies->dst_memory[i],
        dictionary_gpu(dictionary, copies->src_device[i]),
        dictionary_gpu(dictionary, copies->dst_device[i]));
}

static void fill_memset(struct dictionary *dictionary, const Wl__Batch *batch, size_t i,
                        int64_t *row)
{
    const Wl__Memsets *sets = batch->memsets;

    PUT(fill_work(dictionary, batch, sets->work, i, row), sets->bytes[i], sets->value[i],
        sets->memory[i]);
}

static void fill_graph_launch(struct dictionary *dictionary, const Wl__Batch *batch, size_t i,
                              int64_t *row)
{
    fill_launch(dictionary, batch, batch->graph_launches, i, row);
}

static void fill_um_fault(struct dictionary *dictionary, const Wl__Batch *batch, size_t i,
                          int64_t *row)
{
    const Wl__UmFaults *faults = batch->um_faults;

    PUT(&row[COLUMN_OWN], faults->device[i] != 0, dictionary_gpu(dictionary, faults->device[i]),
        faults->address[i], faults->access[i], faults->fault_groups[i],
        dictionary_text(dictionary, faults->site[i]));
}

static void fill_um_migration(struct dictionary *dictionary, const Wl__Batch *batch, size_t i,
                              int64_t *row)
{
    const Wl__UmMigrations *moves = batch->um_migrations;

    PUT(&row[COLUMN_OWN], moves->kind[i], dictionary_gpu(dictionary, moves->src_device[i]),
        dictionary_gpu(dictionary, moves->dst_device[i]), moves->address[i], moves->bytes[i],
        moves->cause[i]);
}

static void fill_um_event(struct dictionary *dictionary, const Wl__Batch *batch, size_t i,
                          int64_t *row)
{
    const Wl__UmEvents *events = batch->um_events;

    PUT(&row[COLUMN_OWN], events->kind[i], dictionary_gpu(dictionary, events->device[i]),
        dictionary_gpu(dictionary, events->peer_device[i]), events->address[i], events->bytes[i],
        events->cause[i]);
}

static void fill_allocation(struct dictionary *dictionary, const Wl__Batch *batch, size_t i,
                            int64_t *row)
{
    const Wl__Allocations *allocations = batch->allocations;

    PUT(&row[COLUMN_DURATION], dictionary_gpu(dictionary, allocations->device[i]),
        allocations->address[i], allocations->bytes[i], allocations->memory[i],
        dictionary_text(dictionary, allocations->site[i]));
}

static void fill_api_call(struct dictionary *dictionary, const Wl__Batch *batch, size_t i,
                          int64_t *row)
{
    row[COLUMN_OWNER] = dictionary_caller(dictionary, batch->api_calls->caller[i]);
    row[COLUMN_OWN] = batch->api_calls->correlation_id[i];
}

static void fill_nvtx_range(struct dictionary *dictionary, const Wl__Batch *batch, size_t i,
                            int64_t *row)
{
    const Wl__NvtxRanges *ranges = batch->nvtx_ranges;

    if (ranges->open[i])
        row[COLUMN_DURATION] = STAGE_NULL;
    PUT(&row[COLUMN_OWN], ranges->id[i], ranges->kind[i], ranges->thread_id[i],
        dictionary_text(dictionary, ranges->name[i]),
        dictionary_text(dictionary, ranges->domain[i]));
}

#define PROCESS_OF_origin "SELECT process_id FROM origins WHERE id = ?"
#define PROCESS_OF_caller "SELECT process_id FROM callers WHERE id = ?"
#define PROCESS_OF_process_id "SELECT ?"

#define KIND(category, table, owner, field, fill)                                        \
    [WL__CATEGORY__CATEGORY_##                                                           \
        category] = {table, RING(table, "start_ns", "", " AND count_owner(" #owner ")"), \
                     PROCESS_OF_##owner, offsetof(Wl__Batch, field), fill}

const struct kind kinds[CATEGORY_COUNT] = {
    KIND(KERNEL, "kernel_rows", origin, kernels, fill_kernel),
    KIND(MEMCPY, "memcpy_rows", origin, memcpys, fill_memcpy),
    KIND(MEMSET, "memset_rows", origin, memsets, fill_memset),
    KIND(GRAPH_LAUNCH, "graph_launch_rows", origin, graph_launches, fill_graph_launch),
    KIND(UM_FAULT, "um_fault_rows", process_id, um_faults, fill_um_fault),
    KIND(UM_MIGRATION, "um_migration_rows", process_id, um_migrations, fill_um_migration),
    KIND(UM_EVENT, "um_event_rows", process_id, um_events, fill_um_event),
    KIND(ALLOCATION, "allocation_rows", process_id, allocations, fill_allocation),
    KIND(API_CALL, "api_call_rows", caller, api_calls, fill_api_call),
    KIND(NVTX_RANGE, "nvtx_range_rows", process_id, nvtx_ranges, fill_nvtx_range),
};

struct records records_of(const Wl__Batch *batch, Wl__Category category)
{
    const void *table = *(void *const *)((const char *)batch + kinds[category].offset);

    return (struct records){
        .count = table_rows(table),
        .spans = table_part(table, &wl__spans__descriptor),
        .work = table_part(table, &wl__work__descriptor),
        .origins = batch->origins,
    };
}

struct survey batch_survey(const Wl__Batch *batch)
{
    struct survey survey = {.newest_ns = 1};

    for (Wl__Category category = 1; category < CATEGORY_COUNT; category++) {
        const struct records records = records_of(batch, category);

        survey.records += (int64_t)records.count;
        for (size_t i = 0; i < records.count; i++) {
            int64_t start_ns = records.spans->start_ns[i];
            uint64_t duration_ns = records.spans->duration_ns[i];

            if (times_are_valid(start_ns, duration_ns))
                survey.newest_ns = MAX(survey.newest_ns, start_ns + (int64_t)duration_ns);
        }
    }
    survey.size = (survey.records + (int64_t)table_rows(batch->releases)) * ROW_SIZE;
    for (size_t i = 0; i < batch->n_texts; i++)
        survey.size += (int64_t)batch->texts[i].len;
    return survey;
}
