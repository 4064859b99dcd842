#include <string.h>

#include "tests/standin/cupti/internal.h"

#define MAX_RECORD_WORDS 64
#define UM_KIND(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_##name

struct layout {
    size_t size;
    size_t cupti_12_size;
    size_t times_at; /* where `start` is, with `end` after it; 0 if there is no such pair */
};

#define TIMED(type, old_type)                                 \
    {                                                         \
        sizeof(type), sizeof(old_type), offsetof(type, start) \
    }

static const struct layout layouts[KIND_LIMIT] = {
    [CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL] = TIMED(CUpti_ActivityKernel10, CUpti_ActivityKernel9),
    [CUPTI_ACTIVITY_KIND_MEMCPY] = TIMED(CUpti_ActivityMemcpy6, CUpti_ActivityMemcpy5),
    [CUPTI_ACTIVITY_KIND_MEMCPY2] = TIMED(CUpti_ActivityMemcpyPtoP4, CUpti_ActivityMemcpyPtoP4),
    [CUPTI_ACTIVITY_KIND_MEMSET] = TIMED(CUpti_ActivityMemset4, CUpti_ActivityMemset4),
    [CUPTI_ACTIVITY_KIND_GRAPH_TRACE] = TIMED(CUpti_ActivityGraphTrace2, CUpti_ActivityGraphTrace),
    [CUPTI_ACTIVITY_KIND_RUNTIME] = TIMED(CUpti_ActivityAPI, CUpti_ActivityAPI),
    [CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER] =
        TIMED(CUpti_ActivityUnifiedMemoryCounter3, CUpti_ActivityUnifiedMemoryCounter2),
    [CUPTI_ACTIVITY_KIND_MEMORY2] = {sizeof(CUpti_ActivityMemory4), sizeof(CUpti_ActivityMemory3)},
    [CUPTI_ACTIVITY_KIND_DEVICE] = {sizeof(CUpti_ActivityDevice5), sizeof(CUpti_ActivityDevice5)},
};

static _Atomic uint64_t enabled_kinds;
static _Atomic uint64_t um_counters;
static _Atomic CUpti_TimestampCallbackFunc timestamp_callback;

static struct layout layout_of(CUpti_ActivityKind kind)
{
    if (kind < KIND_LIMIT && layouts[kind].size)
        return layouts[kind];
    return (struct layout){UNKNOWN_RECORD_BYTES, UNKNOWN_RECORD_BYTES, 0};
}

size_t activity_record_size(CUpti_ActivityKind kind)
{
    return driver->cupti_version < 130000 ? layout_of(kind).cupti_12_size : layout_of(kind).size;
}

uint64_t activity_enabled_kinds(void)
{
    return enabled_kinds;
}

uint64_t activity_timestamp(void)
{
    CUpti_TimestampCallbackFunc callback = timestamp_callback;

    return callback ? callback() : (uint64_t)wall_ns();
}

void activity_reset(void)
{
    enabled_kinds = 0;
    um_counters = 0;
}

/* Returns NULL for a counter that the client has not configured. */
static atomic_ullong *um_counter_of(const CUpti_ActivityUnifiedMemoryCounter3 *record)
{
    if (!(um_counters & KIND_BIT(record->counterKind)))
        return NULL;
    switch (record->counterKind) {
    case UM_KIND(CPU_PAGE_FAULT_COUNT):
    case UM_KIND(GPU_PAGE_FAULT):
        return &driver->counts.um_fault;
    case UM_KIND(BYTES_TRANSFER_HTOD):
    case UM_KIND(BYTES_TRANSFER_DTOH):
    case UM_KIND(BYTES_TRANSFER_DTOD):
        return &driver->counts.um_migration;
    default:
        return &driver->counts.um_event;
    }
}

static atomic_ullong *counter_of(const void *record)
{
    const CUpti_ActivityMemory4 *memory = record;

    switch (((const CUpti_Activity *)record)->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return &driver->counts.kernel;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return &driver->counts.memcpy;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return &driver->counts.memset;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        return &driver->counts.graph_launch;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        return um_counter_of(record);
    case CUPTI_ACTIVITY_KIND_MEMORY2:
        if (memory->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION)
            return &driver->counts.allocation;
        return &driver->counts.other;
    default:
        return &driver->counts.other;
    }
}

void activity_record(const void *record, const struct timing *timing)
{
    CUpti_ActivityKind kind = ((const CUpti_Activity *)record)->kind;
    struct layout layout = layout_of(kind);
    atomic_ullong *counter = counter_of(record);
    uint64_t shift = timestamp_callback ? activity_timestamp() - (uint64_t)wall_ns() : 0;
    uint64_t times[] = {(uint64_t)timing->start + shift, (uint64_t)timing->end + shift};
    uint64_t copy[MAX_RECORD_WORDS];

    if (!counter)
        return;
    (*counter)++;
    memcpy(copy, record, layout.size);
    if (layout.times_at)
        memcpy((char *)copy + layout.times_at, times, sizeof(times));
    if (kind == CUPTI_ACTIVITY_KIND_MEMORY2)
        copy[offsetof(CUpti_ActivityMemory4, timestamp) / sizeof(*copy)] = times[0];
    buffers_append(copy, layout.times_at, timing);
}

static CUptiResult enable(CUpti_ActivityKind kind)
{
    if (kind == CUPTI_ACTIVITY_KIND_INVALID || kind >= CUPTI_ACTIVITY_KIND_COUNT)
        return CUPTI_ERROR_INVALID_KIND;
    if (kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER && !um_counters)
        return CUPTI_ERROR_NOT_READY;
    enabled_kinds |= KIND_BIT(kind);
    return CUPTI_SUCCESS;
}

EXPORTED CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    ENTER();
    return enable(kind);
}

EXPORTED CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    ENTER();
    enabled_kinds &= ~KIND_BIT(kind);
    return CUPTI_SUCCESS;
}

/* Until the driver is up there is nothing to dump: the devices then appear as it starts. */
EXPORTED CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind)
{
    ENTER();
    if (kind == CUPTI_ACTIVITY_KIND_DEVICE && driver->initialized) {
        for (size_t i = 0; i < driver->device_count; i++)
            activity_record(&driver->devices[i], &(struct timing){0});
    }
    return enable(kind);
}

EXPORTED CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(
    CUpti_ActivityUnifiedMemoryCounterConfig *config, uint32_t count)
{
    ENTER();
    if (!driver->initialized)
        return CUPTI_ERROR_NOT_READY;
    for (uint32_t i = 0; i < count; i++) {
        if (config[i].kind == UM_KIND(UNKNOWN) || config[i].kind >= UM_KIND(COUNT))
            return CUPTI_ERROR_INVALID_PARAMETER;
        if (config[i].enable)
            um_counters |= KIND_BIT(config[i].kind);
        else
            um_counters &= ~KIND_BIT(config[i].kind);
    }
    return CUPTI_SUCCESS;
}

EXPORTED CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attr, size_t *valueSize,
                                               void *value)
{
    ENTER();
    if (!valueSize || !value)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (attr == CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER)
        buffers_set_per_thread(*(const uint8_t *)value);
    return CUPTI_SUCCESS;
}

/* Records always carry system thread ids. */
EXPORTED CUptiResult cuptiSetThreadIdType(UNUSED CUpti_ActivityThreadIdType type)
{
    ENTER();
    return CUPTI_SUCCESS;
}

EXPORTED CUptiResult
cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp)
{
    ENTER();
    if (!funcTimestamp)
        return CUPTI_ERROR_INVALID_PARAMETER;
    timestamp_callback = funcTimestamp;
    return CUPTI_SUCCESS;
}

EXPORTED CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                                CUpti_Activity **record)
{
    ENTER();
    uint8_t *next = *record ? (uint8_t *)*record + activity_record_size((*record)->kind) : buffer;

    if (next >= buffer + validBufferSizeBytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}
