/* What the job's threads write into their lanes. */
#pragma once

#include <stdint.h>

#include "proto/batch.pb-c.h"

enum event_type {
    EVENT_WORK,       /* a call that queues GPU work has begun */
    EVENT_LAUNCH,     /* that work is a kernel or a graph */
    EVENT_NO_WORK,    /* it failed, or went into a graph being captured */
    EVENT_CALL,       /* a call has returned */
    EVENT_STACK,      /* a call that allocates has begun */
    EVENT_NVTX_START, /* a push, the start of a range, or a mark */
    EVENT_NVTX_POP,
    EVENT_NVTX_END,
};

struct event {
    uint32_t type : 8;
    uint32_t size : 24; /* a multiple of 8 */
};

/* EVENT_WORK and EVENT_NO_WORK. */
struct work_event {
    struct event header;
    uint32_t correlation_id;
    int64_t start_ns;
};

struct launch_event {
    struct event header;
    uint32_t correlation_id;
    uint32_t stream;
    uint32_t is_graph;
    const char *name; /* lives as long as the process; may be NULL */
};

struct call_event {
    struct event header;
    uint32_t correlation_id;
    int64_t start_ns, end_ns;
    uint32_t result;
    uint16_t call; /* see catalog.h */
};

#define STACK_DEPTH_MAX 16

struct stack_event {
    struct event header;
    uint32_t correlation_id;
    uint16_t call;
    uint16_t depth;
    void *frames[STACK_DEPTH_MAX]; /* innermost first, from within the agent */
};

/* For a range, time_ns is also its id. */
struct nvtx_start_event {
    struct event header;
    uint32_t depth; /* of a push, within its domain */
    int64_t time_ns;
    const char *domain; /* lives as long as the process; NULL for the default one */
    uint8_t kind;       /* Wl__NvtxKind */
    uint8_t has_name;
    char name[];
};

struct nvtx_pop_event {
    struct event header;
    uint32_t depth;
    int64_t time_ns;
    const char *domain;
};

struct nvtx_end_event {
    struct event header;
    int64_t start_ns, end_ns;
};
