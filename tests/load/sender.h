/* An agent's side of the socket, for programs that make up their batches. A failure ends them. */
#pragma once

#include <stdbool.h>

#include "proto/agent.pb-c.h"
#include "proto/frame.h"

#define SENDER_STREAMS 2

/* Points a table's column at an array. */
#define SET_COLUMN(table, column, values, count) \
    ((table).column = (values), (table).n_##column = (count))

/* Kernels and their launch calls. Streams and shapes are positions, from 0. */
struct kernel_columns {
    size_t rows;
    int64_t start_ns[TABLE_MAX_ROWS], correlation_id[TABLE_MAX_ROWS], graph_node[TABLE_MAX_ROWS],
        lead_ns[TABLE_MAX_ROWS], call_ns[TABLE_MAX_ROWS];
    uint64_t duration_ns[TABLE_MAX_ROWS], stream[TABLE_MAX_ROWS], shape[TABLE_MAX_ROWS],
        call_duration_ns[TABLE_MAX_ROWS];
};

struct sender {
    int fd;
    uint8_t gpu;
    bool graph; /* the kernels are nodes of a graph, and have no call of their own */
    uint64_t kernels;
    uint64_t sent, committed; /* batch numbers */
};

struct sender sender_connect(const char *socket_path, uint8_t gpu, bool graph);

/*
 * `batch` brings the shapes and texts, of which the last names the launch call. The columns are
 * left as deltas. It blocks while collectord is not reading.
 */
void sender_send(struct sender *sender, Wl__Batch batch, struct kernel_columns *columns);

void sender_await_commit(struct sender *sender);

ProtobufCBinaryData bytes_of(char *string);
