#include <unistd.h>

#include "tests/standin/job/job.h"
#include "tests/standin/words.h"

#define UM_KIND(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_##name

/* Where allocations and CPU faults come from unless the line says: a symbol that tests can name. */
EXPORTED void playjob_site(void);
void playjob_site(void)
{
}

static uint64_t pc_of(const struct step *step)
{
    return or_else(step->pc, (intptr_t)playjob_site);
}

static void record_memory(const struct step *step, uint32_t correlation,
                          CUpti_ActivityMemoryOperationType operation)
{
    struct timing timing = timing_of(step, wall_ns());
    CUpti_ActivityMemory4 record = {
        .kind = CUPTI_ACTIVITY_KIND_MEMORY2,
        .memoryOperationType = operation,
        .memoryKind =
            step_word(step, &memory_words, step->memory, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE),
        .correlationId = correlation,
        .address = step->address,
        .bytes = step->bytes,
        .PC = pc_of(step),
        .processId = getpid(),
        .deviceId = step->gpu,
        .contextId = driver_context_id(step),
        .streamId = CUPTI_INVALID_STREAM_ID,
    };

    driver_record(&record, &timing, 0);
}

static void allocate(const struct step *step, uint32_t correlation)
{
    record_memory(step, correlation, CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION);
}

static void release(const struct step *step, uint32_t correlation)
{
    record_memory(step, correlation, CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE);
}

static void run_alloc(const struct step *step)
{
    call_make(step, allocate);
}

static void run_free(const struct step *step)
{
    call_make(step, release);
}

static void run_um(const struct step *step)
{
    int kind = step_word(step, &um_words, step->kind, UM_KIND(UNKNOWN));
    struct timing timing = timing_of(step, wall_ns());
    CUpti_ActivityUnifiedMemoryCounter3 record = {
        .kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
        .counterKind = kind,
        .value = step->bytes,
        .address = step->address,
        .srcId = or_else(step->src_gpu, kind == UM_KIND(BYTES_TRANSFER_HTOD) ? 0 : step->gpu),
        .dstId = or_else(step->dst_gpu, kind == UM_KIND(BYTES_TRANSFER_HTOD) ? step->gpu : 0),
        .processId = getpid(),
        .flags = step_word(step, um_flag_words(kind), step->access ? step->access : step->cause, 0),
    };

    if (kind == UM_KIND(CPU_PAGE_FAULT_COUNT))
        record.value = pc_of(step);
    if (kind == UM_KIND(GPU_PAGE_FAULT))
        record.value = step->groups;
    if (kind == UM_KIND(THRASHING))
        record.srcId = record.processors[0] = step->gpus;
    /* `end` means nothing in these. */
    if (kind == UM_KIND(CPU_PAGE_FAULT_COUNT) || kind == UM_KIND(THRASHING) ||
        kind == UM_KIND(REMOTE_MAP))
        timing.end = 0;
    /* The driver reports these only once they are over. */
    timing.finishes_ns = 0;
    driver_record(&record, &timing, 0);
}

const struct command memory_commands[] = {
    {"alloc", run_alloc, "cudaMalloc_v3020", "address"},
    {"free", run_free, "cudaFree_v3020", "address"},
    {.name = "um", .run = run_um, .bare = "kind"},
    {0},
};
