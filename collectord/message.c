#include "collectord/message.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "proto/frame.h"
#include "proto/table.h"

#define MEMBER(type, message, offset) (*(type *)((char *)(message) + (offset)))

static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, size);
}

static void keep(UNUSED void *arena, UNUSED void *piece)
{
}

void *message_unpack(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t size,
                     struct arena *arena, struct problem *problem)
{
    ProtobufCAllocator allocator = {allocate, keep, arena};
    ProtobufCMessage *message = protobuf_c_message_unpack(type, &allocator, size, bytes);

    if (!message && arena->exceeded)
        problem_set(problem, -E2BIG, "a frame unpacks to more than %zu bytes", arena->limit);
    else if (!message)
        problem_set(problem, -EPROTO, "a frame is not a valid %s", type->short_name);
    return message;
}

static int check_limit(const char *what, size_t amount, size_t limit, struct problem *problem)
{
    if (amount <= limit)
        return 0;
    return problem_set(problem, -EPROTO, "too many %s: %zu, and the limit is %zu", what, amount,
                       limit);
}

int hello_check(const Wl__Hello *hello, struct problem *problem)
{
    const ProtobufCBinaryData labels[] = {hello->command, hello->job, hello->rank,
                                          hello->agent_version};
    uint32_t version = hello->newest_version < WIRE_VERSION ? hello->newest_version : WIRE_VERSION;

    if (version < hello->oldest_version || version < WIRE_OLDEST_VERSION)
        return problem_set(
            problem, -EPROTO, "the agent speaks wire versions %u to %u, and collectord %d to %d",
            hello->oldest_version, hello->newest_version, WIRE_OLDEST_VERSION, WIRE_VERSION);
    if (hello->token.len != TOKEN_SIZE)
        return problem_set(problem, -EPROTO, "the token is not %d bytes", TOKEN_SIZE);
    for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
        if (check_limit("bytes in a label", labels[i].len, LABEL_MAX_SIZE, problem) < 0)
            return -EPROTO;
    }
    return (int)version;
}

const void *table_part(const void *table, const ProtobufCMessageDescriptor *type)
{
    const ProtobufCMessage *part = table;

    while (part && part->descriptor != type)
        part = nested_table(part);
    return part;
}

size_t table_rows(const void *table)
{
    for (const ProtobufCMessage *part = table; part; part = nested_table(part)) {
        if (part->descriptor->fields->type == PROTOBUF_C_TYPE_UINT32)
            return MEMBER(uint32_t, part, part->descriptor->fields->offset);
    }
    return 0;
}

/* Whether a column's values are positions, and if so how many there are to choose from. */
static bool find_choices(const Wl__Batch *batch, const char *column, size_t *choices)
{
    const struct {
        const char *column;
        size_t choices;
    } references[] = {
        {"name", batch->n_texts + 1},         {"site", batch->n_texts + 1},
        {"domain", batch->n_texts + 1},       {"origin", table_rows(batch->origins)},
        {"shape", table_rows(batch->shapes)}, {"caller", table_rows(batch->callers)},
    };

    for (size_t i = 0; i < ARRAY_SIZE(references); i++) {
        if (strcmp(column, references[i].column) == 0) {
            *choices = references[i].choices;
            return true;
        }
    }
    return false;
}

static bool is_delta(const ProtobufCFieldDescriptor *column)
{
    return column->type == PROTOBUF_C_TYPE_SINT64 && strcmp(column->name, "lead_ns") != 0;
}

static int check_column(const Wl__Batch *batch, const ProtobufCMessage *table,
                        const ProtobufCFieldDescriptor *column, struct problem *problem)
{
    static uint64_t zeros[TABLE_MAX_ROWS];
    const char *table_name = table->descriptor->short_name;
    uint64_t **values = &MEMBER(uint64_t *, table, column->offset);
    size_t count = MEMBER(size_t, table, column->quantifier_offset);
    size_t rows = table_rows(table);
    size_t choices;

    if (count == 0)
        *values = zeros;
    else if (count != rows)
        return problem_set(problem, -EPROTO, "%s.%s has %zu values for %zu rows", table_name,
                           column->name, count, rows);

    uint64_t *value = *values;
    if (is_delta(column)) {
        for (size_t i = 1; i < count; i++)
            value[i] += value[i - 1];
    } else if (find_choices(batch, column->name, &choices)) {
        for (size_t i = 0; i < rows; i++) {
            if (value[i] >= choices)
                return problem_set(problem, -EPROTO, "%s.%s is %" PRIu64 ", which the batch lacks",
                                   table_name, column->name, value[i]);
        }
    }
    return 0;
}

static int check_table(const Wl__Batch *batch, const void *table, struct problem *problem)
{
    int error = check_limit("rows in a table", table_rows(table), TABLE_MAX_ROWS, problem);

    for (const ProtobufCMessage *part = table; part; part = nested_table(part)) {
        for (size_t i = 1; error == 0 && i < part->descriptor->n_fields; i++)
            error = check_column(batch, part, &part->descriptor->fields[i], problem);
    }
    return error;
}

static int check_tables(const Wl__Batch *batch, struct problem *problem)
{
    int error = 0;

    for (size_t i = 0; error == 0 && i < wl__batch__descriptor.n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &wl__batch__descriptor.fields[i];

        if (field->type == PROTOBUF_C_TYPE_MESSAGE && field->label != PROTOBUF_C_LABEL_REPEATED)
            error = check_table(batch, MEMBER(void *, batch, field->offset), problem);
    }
    return error;
}

static int check_counts(const Wl__Batch *batch, struct problem *problem)
{
    const struct {
        const char *what;
        size_t amount, limit;
    } counts[] = {
        {"texts", batch->n_texts, BATCH_MAX_TEXTS},
        {"devices", batch->n_devices, BATCH_MAX_DEVICES},
        {"losses", batch->n_losses, BATCH_MAX_NOTES},
        {"level changes", batch->n_level_changes, BATCH_MAX_NOTES},
        {"diagnostics", batch->n_diagnostics, BATCH_MAX_NOTES},
        {"recent launches", table_rows(batch->recent_launches), RECENT_LAUNCHES_MAX},
    };
    int error = 0;

    for (size_t i = 0; error == 0 && i < ARRAY_SIZE(counts); i++)
        error = check_limit(counts[i].what, counts[i].amount, counts[i].limit, problem);
    return error;
}

static int check_device(const Wl__Device *device, struct problem *problem)
{
    if (device->uuid.len != UUID_SIZE ||
        (device->parent_uuid.len != 0 && device->parent_uuid.len != UUID_SIZE))
        return problem_set(problem, -EPROTO, "a device's UUID is not %d bytes", UUID_SIZE);
    return check_limit("bytes in a device's name", device->name.len, LABEL_MAX_SIZE, problem);
}

static int check_bytes(const Wl__Batch *batch, struct problem *problem)
{
    int error = 0;

    for (size_t i = 0; error == 0 && i < batch->n_texts; i++)
        error = check_limit("bytes in a text", batch->texts[i].len, TEXT_MAX_SIZE, problem);
    for (size_t i = 0; error == 0 && i < batch->n_devices; i++)
        error = check_device(batch->devices[i], problem);
    for (size_t i = 0; error == 0 && i < batch->n_diagnostics; i++)
        error = check_limit("bytes in a diagnostic", batch->diagnostics[i]->message.len,
                            LABEL_MAX_SIZE, problem);
    return error;
}

int batch_check(Wl__Batch *batch, struct problem *problem)
{
    if (batch->number == 0 || batch->number > INT64_MAX)
        return problem_set(problem, -EPROTO, "%" PRIu64 " is not a batch number", batch->number);

    int error = check_counts(batch, problem);
    if (error == 0)
        error = check_bytes(batch, problem);
    return error < 0 ? error : check_tables(batch, problem);
}
