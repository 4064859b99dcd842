#include "agent/batch.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "agent/notes.h"
#include "agent/table.h"
#include "common/hash.h"

/* With TABLE_MAX_ROWS rows in all, this keeps a frame well under FRAME_MAX_SIZE. */
#define TEXTS_CAPACITY (MIB + 2 * TEXT_MAX_SIZE)

/* Releases and NVTX ends that may wait through dropped batches. */
#define WAITING_ENDS_MAX (TABLE_MAX_ROWS / 2)

#define KEYS_CAPACITY(key) (TABLE_MAX_ROWS * (sizeof(key) + 1))

static const size_t row_tables[] = {
    offsetof(Wl__Batch, origins),        offsetof(Wl__Batch, shapes),
    offsetof(Wl__Batch, callers),        offsetof(Wl__Batch, kernels),
    offsetof(Wl__Batch, memcpys),        offsetof(Wl__Batch, memsets),
    offsetof(Wl__Batch, graph_launches), offsetof(Wl__Batch, um_faults),
    offsetof(Wl__Batch, um_migrations),  offsetof(Wl__Batch, um_events),
    offsetof(Wl__Batch, allocations),    offsetof(Wl__Batch, api_calls),
    offsetof(Wl__Batch, nvtx_ranges),
};

static ProtobufCMessage **table_at(struct batch *batch, size_t offset)
{
    return (ProtobufCMessage **)((char *)&batch->tables + offset);
}

static int create_tables(struct batch *batch)
{
    for (unsigned i = 0; i < wl__batch__descriptor.n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &wl__batch__descriptor.fields[i];

        if (field->type != PROTOBUF_C_TYPE_MESSAGE || field->label == PROTOBUF_C_LABEL_REPEATED)
            continue;
        *table_at(batch, field->offset) = table_new(field->descriptor);
        if (!*table_at(batch, field->offset))
            return -ENOMEM;
    }
    return 0;
}

int batch_init(struct batch *batch)
{
    wl__batch__init(&batch->tables);
    if (create_tables(batch) < 0 || interner_init(&batch->texts, TEXTS_CAPACITY) < 0 ||
        interner_init(&batch->origins, KEYS_CAPACITY(struct origin)) < 0 ||
        interner_init(&batch->shapes, KEYS_CAPACITY(struct shape)) < 0 ||
        interner_init(&batch->callers, KEYS_CAPACITY(struct caller)) < 0)
        return -ENOMEM;

    /* This table is in a batch only when it has news. */
    batch->recent_launches = batch->tables.recent_launches;
    batch->tables.recent_launches = NULL;
    batch->tables.texts = batch->texts.keys;
    batch->tables.devices = batch->devices;
    batch->tables.produced = batch->produced;
    batch->tables.n_produced = CATEGORY_COUNT;
    return 0;
}

uint32_t batch_text(struct batch *batch, const char *text)
{
    return text ? 1 + interner_add(&batch->texts, text, strnlen(text, TEXT_MAX_SIZE)) : 0;
}

uint32_t batch_name(struct batch *batch, const char *name)
{
    struct known_name *known = &batch->names[hash_mix(0, (uintptr_t)name) % NAME_CACHE_SIZE];

    if (known->address != name || known->epoch != batch->names_epoch)
        *known = (struct known_name){name, batch->names_epoch, batch_text(batch, name)};
    return known->text;
}

static uint32_t intern_origin(struct batch *batch, const struct origin *origin)
{
    Wl__Origins *table = batch->tables.origins;
    uint32_t row = interner_add(&batch->origins, origin, sizeof(*origin));

    if (row == table->rows) {
        table->rows++;
        table->device[row] = origin->device;
        table->context[row] = origin->context;
        table->stream[row] = origin->stream;
        table->graph_id[row] = origin->graph_id;
        table->thread_id[row] = origin->thread_id;
    }
    return row;
}

uint32_t batch_shape(struct batch *batch, const struct shape *shape)
{
    Wl__Shapes *table = batch->tables.shapes;
    uint32_t row = interner_add(&batch->shapes, shape, sizeof(*shape));

    if (row == table->rows) {
        table->rows++;
        table->name[row] = shape->name;
        table->grid_x[row] = shape->grid[0];
        table->grid_y[row] = shape->grid[1];
        table->grid_z[row] = shape->grid[2];
        table->block_x[row] = shape->block[0];
        table->block_y[row] = shape->block[1];
        table->block_z[row] = shape->block[2];
        table->registers[row] = shape->registers;
        table->static_shared_bytes[row] = shape->static_shared_bytes;
        table->dynamic_shared_bytes[row] = shape->dynamic_shared_bytes;
    }
    return row;
}

uint32_t batch_caller(struct batch *batch, const struct caller *caller)
{
    Wl__Callers *table = batch->tables.callers;
    uint32_t row = interner_add(&batch->callers, caller, sizeof(*caller));

    if (row == table->rows) {
        table->rows++;
        table->name[row] = caller->name;
        table->api[row] = caller->api;
        table->thread_id[row] = caller->thread_id;
        table->result[row] = caller->result;
    }
    return row;
}

uint32_t batch_add_span(struct batch *batch, Wl__Category category, Wl__Spans *spans,
                        struct span span)
{
    struct span *held = &batch->held[category].span;
    uint32_t row = spans->rows++;

    spans->start_ns[row] = span.start_ns;
    spans->duration_ns[row] = span.end_ns - span.start_ns;
    if (batch->held[category].rows++ == 0)
        *held = span;
    held->start_ns = MIN(held->start_ns, span.start_ns);
    held->end_ns = MAX(held->end_ns, span.end_ns);
    batch->rows++;
    return row;
}

uint32_t batch_add_work(struct batch *batch, Wl__Category category, Wl__Work *table,
                        const struct work *work)
{
    uint32_t row = batch_add_span(batch, category, table->spans, work->span);

    table->origin[row] = intern_origin(batch, &work->origin);
    table->correlation_id[row] = (int64_t)work->correlation_id;
    table->lead_ns[row] = work->origin.thread_id ? work->span.start_ns - work->launch_ns : 0;
    table->graph_node[row] = work->graph_node;
    return row;
}

void batch_add_release(struct batch *batch, int64_t time_ns, uint64_t address)
{
    Wl__Releases *table = batch->tables.releases;
    uint32_t row = table->rows++;

    table->time_ns[row] = time_ns;
    table->address[row] = address;
    batch->rows++;
}

void batch_add_nvtx_end(struct batch *batch, uint64_t id, struct span span)
{
    Wl__NvtxEnds *table = batch->tables.nvtx_ends;
    uint32_t row = table->rows++;

    table->id[row] = id;
    table->start_ns[row] = span.start_ns;
    table->duration_ns[row] = span.end_ns - span.start_ns;
    batch->rows++;
}

static void keep_bytes(ProtobufCBinaryData *field, uint8_t *room, size_t size)
{
    field->len = MIN(field->len, size);
    if (field->len > 0)
        field->data = memcpy(room, field->data, field->len);
}

void batch_add_device(struct batch *batch, const Wl__Device *device)
{
    struct {
        Wl__Device device;
        uint8_t uuid[UUID_SIZE], parent_uuid[UUID_SIZE], name[LABEL_MAX_SIZE];
    } * copy;

    for (size_t i = 0; i < batch->tables.n_devices; i++)
        if (batch->devices[i]->ordinal == device->ordinal)
            return;
    if (batch->tables.n_devices == BATCH_MAX_DEVICES || !(copy = malloc(sizeof(*copy)))) {
        note_diagnostic("no room to describe device %u, so its work has no GPU", device->ordinal);
        return;
    }
    copy->device = *device;
    keep_bytes(&copy->device.uuid, copy->uuid, sizeof(copy->uuid));
    keep_bytes(&copy->device.parent_uuid, copy->parent_uuid, sizeof(copy->parent_uuid));
    keep_bytes(&copy->device.name, copy->name, sizeof(copy->name));
    batch->devices[batch->tables.n_devices++] = &copy->device;
}

static void encode_deltas(Wl__Batch *tables)
{
    Wl__Work *works[] = {tables->kernels->work, tables->memcpys->work, tables->memsets->work,
                         tables->graph_launches};
    Wl__Spans *spans[] = {tables->um_faults->spans, tables->um_migrations->spans,
                          tables->um_events->spans, tables->allocations->spans,
                          tables->api_calls->spans, tables->nvtx_ranges->spans};

    for (size_t i = 0; i < ARRAY_SIZE(works); i++) {
        column_to_deltas(works[i]->spans->start_ns, works[i]->spans->rows);
        column_to_deltas(works[i]->correlation_id, works[i]->spans->rows);
        column_to_deltas(works[i]->graph_node, works[i]->spans->rows);
    }
    for (size_t i = 0; i < ARRAY_SIZE(spans); i++)
        column_to_deltas(spans[i]->start_ns, spans[i]->rows);
    column_to_deltas(tables->api_calls->correlation_id, tables->api_calls->spans->rows);
    column_to_deltas(tables->nvtx_ranges->id, tables->nvtx_ranges->spans->rows);
}

void batch_finish(struct batch *batch)
{
    encode_deltas(&batch->tables);
    for (size_t i = 0; i < ARRAY_SIZE(row_tables); i++)
        table_finish(*table_at(batch, row_tables[i]));
    table_finish(&batch->tables.releases->base);
    table_finish(&batch->tables.nvtx_ends->base);
    table_finish(&batch->recent_launches->base);
    batch->tables.n_texts = batch->texts.count;
}

static void clear_rows(struct batch *batch)
{
    for (size_t i = 0; i < ARRAY_SIZE(row_tables); i++)
        table_clear(*table_at(batch, row_tables[i]));
    interner_clear(&batch->texts);
    interner_clear(&batch->origins);
    interner_clear(&batch->shapes);
    interner_clear(&batch->callers);
    memset(batch->held, 0, sizeof(batch->held));
    batch->tables.recent_launches = NULL;
    batch->rows = batch->tables.releases->rows + batch->tables.nvtx_ends->rows;
    batch->generation++;
    batch_forget_names(batch);
}

void batch_clear(struct batch *batch)
{
    table_clear(&batch->tables.releases->base);
    table_clear(&batch->tables.nvtx_ends->base);
    clear_rows(batch);
}

void batch_drop(struct batch *batch)
{
    for (Wl__Category category = 0; category < CATEGORY_COUNT; category++)
        if (batch->held[category].rows > 0)
            note_loss(WL__LOSS_CAUSE__LOSS_CAUSE_AGENT_FULL, category, batch->held[category].rows,
                      batch->held[category].span.start_ns, batch->held[category].span.end_ns);
    clear_rows(batch);
    if (batch->rows > WAITING_ENDS_MAX) {
        note_diagnostic("dropped the ends of %u allocations and NVTX ranges, which stay open",
                        batch->rows);
        batch_clear(batch);
    }
}
