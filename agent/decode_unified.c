#include "agent/decode_unified.h"

#include <strings.h>

#include "agent/site.h"

#define COUNTER(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_##name

typedef CUpti_ActivityUnifiedMemoryCounter3 unified_record;

Wl__Category unified_category(const unified_record *record)
{
    switch (record->counterKind) {
    case COUNTER(CPU_PAGE_FAULT_COUNT):
    case COUNTER(GPU_PAGE_FAULT):
        return WL__CATEGORY__CATEGORY_UM_FAULT;
    case COUNTER(BYTES_TRANSFER_HTOD):
    case COUNTER(BYTES_TRANSFER_DTOH):
    case COUNTER(BYTES_TRANSFER_DTOD):
        return WL__CATEGORY__CATEGORY_UM_MIGRATION;
    case COUNTER(THRASHING):
    case COUNTER(THROTTLING):
    case COUNTER(REMOTE_MAP):
        return WL__CATEGORY__CATEGORY_UM_EVENT;
    default:
        return WL__CATEGORY__CATEGORY_NONE;
    }
}

uint64_t unified_end(const unified_record *record)
{
    switch (record->counterKind) {
    case COUNTER(CPU_PAGE_FAULT_COUNT):
    case COUNTER(THRASHING):
    case COUNTER(REMOTE_MAP):
        return record->start;
    default:
        return record->end;
    }
}

/* CUPTI gives the CPU an id that no device has. */
static uint64_t processor(uint32_t id)
{
    return id < BATCH_MAX_DEVICES ? id + 1 : 0;
}

static void decode_fault(struct batch *batch, const unified_record *record, struct span span)
{
    Wl__UmFaults *table = batch->tables.um_faults;
    uint32_t row = batch_add_span(batch, WL__CATEGORY__CATEGORY_UM_FAULT, table->spans, span);
    bool on_cpu = record->counterKind == COUNTER(CPU_PAGE_FAULT_COUNT);

    /* `value` is the program counter on the CPU and a count on the GPU. */
    table->device[row] = on_cpu ? 0 : (uint64_t)record->srcId + 1;
    table->address[row] = record->address;
    table->access[row] = record->flags; /* Wl__Access has CUPTI's numbers */
    table->fault_groups[row] = on_cpu ? 1 : record->value;
    table->site[row] = on_cpu ? batch_text(batch, site_describe(record->value)) : 0;
}

static void decode_migration(struct batch *batch, const unified_record *record, struct span span)
{
    Wl__UmMigrations *table = batch->tables.um_migrations;
    uint32_t row = batch_add_span(batch, WL__CATEGORY__CATEGORY_UM_MIGRATION, table->spans, span);
    bool from_host = record->counterKind == COUNTER(BYTES_TRANSFER_HTOD);
    bool to_host = record->counterKind == COUNTER(BYTES_TRANSFER_DTOH);

    table->kind[row] = from_host ? WL__COPY_KIND__COPY_KIND_H2D
                       : to_host ? WL__COPY_KIND__COPY_KIND_D2H
                                 : WL__COPY_KIND__COPY_KIND_D2D;
    table->src_device[row] = from_host ? 0 : processor(record->srcId);
    table->dst_device[row] = to_host ? 0 : processor(record->dstId);
    table->address[row] = record->address;
    table->bytes[row] = record->value;
    /* The first causes of Wl__UmCause have CUPTI's numbers. */
    table->cause[row] = record->flags <= WL__UM_CAUSE__UM_CAUSE_ACCESS_COUNTERS ? record->flags : 0;
}

static Wl__UmCause remote_map_cause(uint32_t flags)
{
    switch (flags) {
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_REMOTE_MAP_CAUSE_COHERENCE:
        return WL__UM_CAUSE__UM_CAUSE_COHERENCE;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_REMOTE_MAP_CAUSE_THRASHING:
        return WL__UM_CAUSE__UM_CAUSE_THRASHING;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_REMOTE_MAP_CAUSE_POLICY:
        return WL__UM_CAUSE__UM_CAUSE_POLICY;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_REMOTE_MAP_CAUSE_OUT_OF_MEMORY:
        return WL__UM_CAUSE__UM_CAUSE_OUT_OF_MEMORY;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_REMOTE_MAP_CAUSE_EVICTION:
        return WL__UM_CAUSE__UM_CAUSE_EVICTION;
    default:
        return WL__UM_CAUSE__UM_CAUSE_UNKNOWN;
    }
}

static void decode_event(struct batch *batch, const unified_record *record, struct span span)
{
    Wl__UmEvents *table = batch->tables.um_events;
    uint32_t row = batch_add_span(batch, WL__CATEGORY__CATEGORY_UM_EVENT, table->spans, span);

    table->address[row] = record->address;
    table->bytes[row] = record->value;
    table->peer_device[row] = 0;
    table->cause[row] = WL__UM_CAUSE__UM_CAUSE_UNKNOWN;
    if (record->counterKind == COUNTER(THRASHING)) {
        table->kind[row] = WL__UM_EVENT_KIND__UM_EVENT_KIND_THRASHING;
        table->device[row] = ffs((int)record->srcId); /* a mask of the devices */
    } else if (record->counterKind == COUNTER(THROTTLING)) {
        bool on_cpu = record->flags & CUPTI_ACTIVITY_FLAG_THROTTLING_IN_CPU;

        table->kind[row] = WL__UM_EVENT_KIND__UM_EVENT_KIND_THROTTLING;
        table->device[row] = on_cpu ? 0 : processor(record->srcId);
        table->bytes[row] = 0;
    } else {
        table->kind[row] = WL__UM_EVENT_KIND__UM_EVENT_KIND_REMOTE_MAP;
        table->device[row] = processor(record->srcId);
        table->peer_device[row] = processor(record->dstId);
        table->cause[row] = remote_map_cause(record->flags);
    }
}

void decode_unified(struct batch *batch, const unified_record *record, struct span span)
{
    Wl__Category category = unified_category(record);

    if (category == WL__CATEGORY__CATEGORY_UM_FAULT)
        decode_fault(batch, record, span);
    else if (category == WL__CATEGORY__CATEGORY_UM_MIGRATION)
        decode_migration(batch, record, span);
    else
        decode_event(batch, record, span);
}
