#include "agent/table.h"

#include <stdbool.h>
#include <stdlib.h>

#include "proto/frame.h"
#include "proto/table.h"

#define VARINT_MAX_SIZE 10

#define MEMBER(type, table, offset) ((type *)((char *)(table) + (offset)))

static uint32_t *row_count(ProtobufCMessage *table)
{
    while (nested_table(table))
        table = nested_table(table);
    return MEMBER(uint32_t, table, table->descriptor->fields[0].offset);
}

/* One level of a table, with its columns in the same allocation. */
static ProtobufCMessage *level_new(const ProtobufCMessageDescriptor *descriptor)
{
    size_t column_size = TABLE_MAX_ROWS * sizeof(uint64_t);
    char *memory = malloc(descriptor->sizeof_message + (descriptor->n_fields - 1) * column_size);

    if (!memory)
        return NULL;
    protobuf_c_message_init(descriptor, memory);
    for (unsigned i = 1; i < descriptor->n_fields; i++)
        *MEMBER(char *, memory, descriptor->fields[i].offset) =
            memory + descriptor->sizeof_message + (i - 1) * column_size;
    return (ProtobufCMessage *)memory;
}

void *table_new(const ProtobufCMessageDescriptor *descriptor)
{
    ProtobufCMessage *table = NULL;
    ProtobufCMessage **place = &table;

    while ((*place = level_new(descriptor))) {
        const ProtobufCFieldDescriptor *first = &descriptor->fields[0];

        if (first->type != PROTOBUF_C_TYPE_MESSAGE)
            return table;
        place = MEMBER(ProtobufCMessage *, *place, first->offset);
        descriptor = first->descriptor;
    }
    while (table) {
        ProtobufCMessage *nested = nested_table(table);

        free(table);
        table = nested;
    }
    return NULL;
}

static bool is_all_zeros(const uint64_t *column, uint32_t rows)
{
    for (uint32_t i = 0; i < rows; i++)
        if (column[i])
            return false;
    return true;
}

void table_finish(ProtobufCMessage *table)
{
    uint32_t rows = *row_count(table);

    for (; table; table = nested_table(table)) {
        for (unsigned i = 1; i < table->descriptor->n_fields; i++) {
            const ProtobufCFieldDescriptor *field = &table->descriptor->fields[i];
            const uint64_t *column = *MEMBER(uint64_t *, table, field->offset);

            *MEMBER(size_t, table, field->quantifier_offset) =
                is_all_zeros(column, rows) ? 0 : rows;
        }
    }
}

size_t table_size_bound(const ProtobufCMessage *table)
{
    size_t values = 0;

    /* A field's tag and length count as two more, and so do those of the table itself. */
    for (; table; table = nested_table(table)) {
        const ProtobufCMessageDescriptor *type = table->descriptor;

        values += 2 * ((size_t)type->n_fields + 1);
        for (unsigned i = 1; i < type->n_fields; i++)
            values += *MEMBER(size_t, table, type->fields[i].quantifier_offset);
    }
    return values * VARINT_MAX_SIZE;
}

void table_clear(ProtobufCMessage *table)
{
    *row_count(table) = 0;
}

void column_to_deltas(int64_t *column, uint32_t rows)
{
    uint64_t previous = 0;

    for (uint32_t i = 0; i < rows; i++) {
        uint64_t value = column[i];

        column[i] = (int64_t)(value - previous);
        previous = value;
    }
}
