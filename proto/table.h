/* A table of batch.proto: its first field is its row count, or a nested table that leads to it. */
#pragma once

#include <protobuf-c/protobuf-c.h>

/* NULL in the innermost part, or if the nested table was not sent. */
static inline ProtobufCMessage *nested_table(const ProtobufCMessage *table)
{
    const ProtobufCFieldDescriptor *first = table->descriptor->fields;

    if (first->type != PROTOBUF_C_TYPE_MESSAGE)
        return NULL;
    return *(ProtobufCMessage *const *)((const char *)table + first->offset);
}
