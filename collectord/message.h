/*
 * Turns untrusted bytes into messages that the rest of collectord may trust.
 *
 * Every check of a client's data is here, so code that is given a checked batch indexes it freely.
 * Tables are checked by protobuf-c's reflection: a new table or column needs no code in this file.
 * Times are the exception. A bad one costs only its row, so times_are_valid judges them later.
 */
#pragma once

#include "collectord/arena.h"
#include "common/problem.h"
#include "proto/agent.pb-c.h"

/* Room for a batch that is at every limit of frame.h. */
#define UNPACKED_MAX_SIZE (64 * MIB)

/* The year 2116. The sum of two times below it cannot overflow. */
#define TIME_LIMIT_NS (INT64_C(1) << 62)

/* Returns a message that lives in the arena, or NULL. */
void *message_unpack(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t size,
                     struct arena *arena, struct problem *problem);

/* Returns the wire version to speak, or -EPROTO. */
int hello_check(const Wl__Hello *hello, struct problem *problem);

/*
 * Returns 0 or -EPROTO. It also unfolds the tables for reading: deltas become values, and an empty
 * column points to zeros.
 */
int batch_check(Wl__Batch *batch, struct problem *problem);

/* The part of a table that has this type, such as its Spans, or NULL. `table` may be NULL. */
const void *table_part(const void *table, const ProtobufCMessageDescriptor *type);

/* 0 for NULL. */
size_t table_rows(const void *table);

static inline bool times_are_valid(int64_t start_ns, uint64_t duration_ns)
{
    return start_ns > 0 && start_ns < TIME_LIMIT_NS &&
           duration_ns < (uint64_t)(TIME_LIMIT_NS - start_ns);
}

/* For notes, which are worth keeping even without their time. */
static inline int64_t time_or_now(int64_t time_ns)
{
    return times_are_valid(time_ns, 0) ? time_ns : wall_ns();
}
