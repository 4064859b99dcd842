/*
 * Any table of batch.proto, handled through its protobuf-c descriptor.
 *
 * A table's first field is its row count or a nested table that holds it, and its other fields are
 * 64-bit columns. Rows are written straight into the columns, so packing copies nothing.
 */
#pragma once

#include <protobuf-c/protobuf-c.h>

/*
 * An empty table with room for TABLE_MAX_ROWS, or NULL. Columns take memory only as they are
 * written, and last as long as the process.
 */
void *table_new(const ProtobufCMessageDescriptor *descriptor);

/* Sets each column's length for packing: the row count, or 0 if it holds only zeros. */
void table_finish(ProtobufCMessage *table);

/* The most that a finished table can add to a packed message. */
size_t table_size_bound(const ProtobufCMessage *table);

void table_clear(ProtobufCMessage *table);

/* Turns a column's values into differences from the row before. */
void column_to_deltas(int64_t *column, uint32_t rows);
