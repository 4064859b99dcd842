#include "agent/decode_activity.h"

#include <fnmatch.h>
#include <string.h>

#include "agent/decode_unified.h"
#include "agent/launches.h"
#include "agent/notes.h"
#include "agent/recording.h"
#include "agent/site.h"

#define VERDICTS_CAPACITY (2 * MIB)

/* The records of GPU work are distinct structs that name these fields alike. */
#define WORK_FIELDS(record, node)                                                            \
    (&(struct work_fields){(record)->start, (record)->end, (record)->deviceId,               \
                           (record)->contextId, (record)->streamId, (record)->correlationId, \
                           (record)->graphId, (uint32_t)(node)})

struct work_fields {
    uint64_t start, end;
    uint32_t device, context, stream, correlation_id, graph_id, graph_node;
};

/* WARPLINE_KERNELS, and its verdict on each name met so far. */
static struct {
    const char *glob;
    struct interner names;
    bool wanted[INTERNER_MAX_KEYS];
} filter;

int decode_activity_init(const char *kernel_glob)
{
    filter.glob = kernel_glob;
    return *kernel_glob ? interner_init(&filter.names, VERDICTS_CAPACITY) : 0;
}

static bool is_wanted(const char *name)
{
    size_t length = strnlen(name, TEXT_MAX_SIZE);

    if (!interner_has_room(&filter.names, 1, length))
        interner_clear(&filter.names);

    uint32_t known = filter.names.count;
    uint32_t number = interner_add(&filter.names, name, length);
    if (number == known)
        filter.wanted[number] = fnmatch(filter.glob, name, 0) == 0;
    return filter.wanted[number];
}

Wl__Category activity_category(const CUpti_Activity *record)
{
    const CUpti_ActivityMemory4 *memory = (const void *)record;

    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return WL__CATEGORY__CATEGORY_KERNEL;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return WL__CATEGORY__CATEGORY_MEMCPY;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return WL__CATEGORY__CATEGORY_MEMSET;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        return WL__CATEGORY__CATEGORY_GRAPH_LAUNCH;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        return unified_category((const void *)record);
    case CUPTI_ACTIVITY_KIND_MEMORY2:
        return memory->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION
                   ? WL__CATEGORY__CATEGORY_ALLOCATION
                   : WL__CATEGORY__CATEGORY_NONE;
    default:
        return WL__CATEGORY__CATEGORY_NONE;
    }
}

/* Counts a record, and says whether its times let it become a row. */
static bool admit(struct batch *batch, Wl__Category category, bool valid)
{
    batch_count(batch, category);
    if (!valid)
        note_loss(WL__LOSS_CAUSE__LOSS_CAUSE_INVALID_TIME, category, 1, timebase_now(),
                  timebase_now());
    return valid;
}

static bool admit_work(struct batch *batch, Wl__Category category, const struct work_fields *fields,
                       struct work *work)
{
    *work = (struct work){
        .origin = {.device = fields->device + 1,
                   .context = fields->context,
                   .stream = fields->stream,
                   .graph_id = fields->graph_id},
        .graph_node = fields->graph_node,
    };
    launches_finish(fields->correlation_id, work);

    bool valid = timebase_convert(fields->start, fields->end, &work->span);
    /* A graph that was instantiated while recording gives records even when nobody asks. */
    if (fields->graph_id && !work->origin.thread_id &&
        recording_was_paused(valid ? work->span.start_ns : timebase_now()))
        return false;
    return admit(batch, category, valid);
}

static void decode_kernel(struct batch *batch, const CUpti_ActivityKernel10 *record)
{
    const Wl__Category category = WL__CATEGORY__CATEGORY_KERNEL;
    Wl__Kernels *table = batch->tables.kernels;
    struct work work;

    if (!admit_work(batch, category, WORK_FIELDS(record, record->graphNodeId), &work))
        return;
    if (*filter.glob && !is_wanted(record->name ? record->name : "")) {
        note_loss(WL__LOSS_CAUSE__LOSS_CAUSE_FILTERED, category, 1, work.span.start_ns,
                  work.span.end_ns);
        return;
    }

    struct shape shape = {
        .name = batch_name(batch, record->name),
        .grid = {record->gridX, record->gridY, record->gridZ},
        .block = {record->blockX, record->blockY, record->blockZ},
        .registers = record->registersPerThread,
        .static_shared_bytes = record->staticSharedMemory,
        .dynamic_shared_bytes = record->dynamicSharedMemory,
    };
    table->shape[batch_add_work(batch, category, table->work, &work)] = batch_shape(batch, &shape);
}

/* An array lives on the device. */
static Wl__CopyKind copy_kind(uint8_t kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return WL__COPY_KIND__COPY_KIND_H2D;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return WL__COPY_KIND__COPY_KIND_D2H;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
        return WL__COPY_KIND__COPY_KIND_D2D;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return WL__COPY_KIND__COPY_KIND_P2P;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return WL__COPY_KIND__COPY_KIND_H2H;
    default:
        return WL__COPY_KIND__COPY_KIND_UNKNOWN;
    }
}

/* Wl__Memory has CUPTI's numbers, so memory kinds are copied as they are. */
static void decode_memcpy(struct batch *batch, const CUpti_ActivityMemcpy6 *record)
{
    const Wl__Category category = WL__CATEGORY__CATEGORY_MEMCPY;
    Wl__Memcpys *table = batch->tables.memcpys;
    Wl__CopyKind kind = copy_kind(record->copyKind);
    bool within = kind == WL__COPY_KIND__COPY_KIND_D2D;
    struct work work;

    if (!admit_work(batch, category, WORK_FIELDS(record, record->graphNodeId), &work))
        return;

    uint32_t row = batch_add_work(batch, category, table->work, &work);
    table->kind[row] = kind;
    table->bytes[row] = record->bytes;
    table->src_memory[row] = record->srcKind;
    table->dst_memory[row] = record->dstKind;
    table->src_device[row] =
        within || kind == WL__COPY_KIND__COPY_KIND_D2H ? work.origin.device : 0;
    table->dst_device[row] =
        within || kind == WL__COPY_KIND__COPY_KIND_H2D ? work.origin.device : 0;
}

static void decode_peer_copy(struct batch *batch, const CUpti_ActivityMemcpyPtoP4 *record)
{
    const Wl__Category category = WL__CATEGORY__CATEGORY_MEMCPY;
    Wl__Memcpys *table = batch->tables.memcpys;
    struct work work;

    if (!admit_work(batch, category, WORK_FIELDS(record, record->graphNodeId), &work))
        return;

    uint32_t row = batch_add_work(batch, category, table->work, &work);
    table->kind[row] = WL__COPY_KIND__COPY_KIND_P2P;
    table->bytes[row] = record->bytes;
    table->src_memory[row] = record->srcKind;
    table->dst_memory[row] = record->dstKind;
    table->src_device[row] = record->srcDeviceId + 1;
    table->dst_device[row] = record->dstDeviceId + 1;
}

static void decode_memset(struct batch *batch, const CUpti_ActivityMemset4 *record)
{
    const Wl__Category category = WL__CATEGORY__CATEGORY_MEMSET;
    Wl__Memsets *table = batch->tables.memsets;
    struct work work;

    if (!admit_work(batch, category, WORK_FIELDS(record, record->graphNodeId), &work))
        return;

    uint32_t row = batch_add_work(batch, category, table->work, &work);
    table->bytes[row] = record->bytes;
    table->value[row] = record->value;
    table->memory[row] = record->memoryKind;
}

static void decode_graph(struct batch *batch, const CUpti_ActivityGraphTrace2 *record)
{
    const Wl__Category category = WL__CATEGORY__CATEGORY_GRAPH_LAUNCH;
    struct work work;

    if (admit_work(batch, category, WORK_FIELDS(record, 0), &work))
        batch_add_work(batch, category, batch->tables.graph_launches, &work);
}

static void decode_memory(struct batch *batch, const CUpti_ActivityMemory4 *record)
{
    const Wl__Category category = WL__CATEGORY__CATEGORY_ALLOCATION;
    Wl__Allocations *table = batch->tables.allocations;
    struct span span;
    bool valid = timebase_convert(record->timestamp, record->timestamp, &span);

    if (record->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE && valid)
        batch_add_release(batch, span.start_ns, record->address);
    if (activity_category((const void *)record) != category || !admit(batch, category, valid))
        return;

    uint32_t row = batch_add_span(batch, category, table->spans, span);
    bool on_host = record->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
                   record->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
    table->device[row] = on_host ? 0 : record->deviceId + 1;
    table->address[row] = record->address;
    table->bytes[row] = record->bytes;
    table->memory[row] = record->memoryKind;
    table->site[row] =
        batch_text(batch, site_describe(record->PC ?: site_caller(record->correlationId)));
}

static void decode_counter(struct batch *batch, const CUpti_ActivityUnifiedMemoryCounter3 *record)
{
    Wl__Category category = unified_category(record);
    struct span span;

    if (category != WL__CATEGORY__CATEGORY_NONE &&
        admit(batch, category, timebase_convert(record->start, unified_end(record), &span)))
        decode_unified(batch, record, span);
}

static void decode_device(struct batch *batch, const CUpti_ActivityDevice5 *record)
{
    ProtobufCBinaryData card = {UUID_SIZE, (uint8_t *)record->uuid.bytes};
    ProtobufCBinaryData instance = {UUID_SIZE, (uint8_t *)record->migUuid.bytes};
    Wl__Device device = WL__DEVICE__INIT;

    if (!record->isCudaVisible)
        return;
    device.ordinal = record->id;
    device.uuid = record->isMigEnabled ? instance : card;
    if (record->isMigEnabled)
        device.parent_uuid = card;
    if (record->name)
        device.name = (ProtobufCBinaryData){strlen(record->name), (uint8_t *)record->name};
    device.compute_major = record->computeCapabilityMajor;
    device.compute_minor = record->computeCapabilityMinor;
    device.memory_bytes = record->globalMemorySize;
    batch_add_device(batch, &device);
}

/* A kind that the agent never asked for: another client's, or one that a newer CUPTI adds. */
static void note_unknown_kind(CUpti_ActivityKind kind)
{
    static bool noted;

    if (!noted)
        note_diagnostic("skipping records of a kind that the agent does not know (%u)", kind);
    noted = true;
    note_loss(WL__LOSS_CAUSE__LOSS_CAUSE_FILTERED, WL__CATEGORY__CATEGORY_NONE, 1, timebase_now(),
              timebase_now());
}

void decode_activity(struct batch *batch, const CUpti_Activity *record)
{
    const void *body = record;

    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        decode_kernel(batch, body);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        decode_memcpy(batch, body);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        decode_peer_copy(batch, body);
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        decode_memset(batch, body);
        break;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        decode_graph(batch, body);
        break;
    case CUPTI_ACTIVITY_KIND_MEMORY2:
        decode_memory(batch, body);
        break;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        decode_counter(batch, body);
        break;
    case CUPTI_ACTIVITY_KIND_DEVICE:
        decode_device(batch, body);
        break;
    default:
        note_unknown_kind(record->kind);
    }
}
