/*
 * The seam between the stand-in libcupti and playjob, which is both the job and the CUDA driver.
 *
 * playjob exports one `struct driver`. As the real CUPTI hooks into the real driver, the stand-in
 * finds that symbol at its first call and leaves its `struct tracer` there. So it does not matter
 * who loads the library, or when, and it exports nothing that the real one lacks.
 */
#pragma once

#include <cupti.h>
#include <stdatomic.h>
#include <stdbool.h>

#define DRIVER_SYMBOL "playjob_driver"
#define MAX_DEVICES 16
#define DEFAULT_STREAM_ID 7
#define UNKNOWN_RECORD_BYTES 64

/* A set of activity kinds. */
#define KIND_LIMIT 64
#define KIND_BIT(kind) ((unsigned)(kind) < KIND_LIMIT ? UINT64_C(1) << (kind) : 0)

/* What a CUstream other than the default one points to. */
struct CUstream_st {
    uint32_t id;
};

enum hold {
    HOLD_NONE,
    HOLD_RUNNING, /* `end` counts from the release */
    HOLD_QUEUED,  /* both times count from the release */
};

struct timing {
    int64_t start;
    int64_t end;
    int64_t finishes_ns; /* the record is unfinished until the wall clock reaches this */
    enum hold hold;
};

struct tracer {
    /* Calls the subscriber, if it has enabled this callback. */
    void (*notify)(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
    uint64_t (*enabled_kinds)(void);
    /* Fills in the record's times and buffers it. The caller decides whether it is traced. */
    void (*record)(const void *record, const struct timing *timing);
    void (*release)(int64_t now_ns);
    void (*clock_stepped)(int64_t by_ns);
    void (*drop)(size_t records);
    void (*fail_fatally)(void);
    void (*stop)(void);
};

/* Records are counted as they are made, under the name of their Warpline category. */
#define COUNTERS(X)     \
    X(kernel)           \
    X(memcpy)           \
    X(memset)           \
    X(graph_launch)     \
    X(um_fault)         \
    X(um_migration)     \
    X(um_event)         \
    X(allocation)       \
    X(other)            \
    X(dropped)          \
    X(unfinished)       \
    X(buffers_taken)    \
    X(buffers_returned) \
    X(callbacks)        \
    X(cupti_calls)      \
    X(failed_calls)     \
    X(plain_flushes)    \
    X(forced_flushes)   \
    X(errno_changes)

struct counts {
#define X(name) atomic_ullong name;
    COUNTERS(X)
#undef X
};

struct driver {
    const struct tracer *_Atomic tracer;
    /* What the script wants of this CUPTI call. It may hang. */
    CUptiResult (*fault)(const char *function);
    uint32_t cupti_version;
    CUpti_ActivityDevice5 devices[MAX_DEVICES];
    size_t device_count;
    atomic_bool initialized;
    atomic_int building_graphs; /* threads in a cuGraphInstantiate call */
    atomic_bool forked;
    atomic_int exiting_thread; /* set once every other exit handler has run */
    struct counts counts;
};

/* Runs a call into the client, and counts it if errno does not survive. */
#define WATCHING_ERRNO(driver, call)          \
    do {                                      \
        errno = EDOM;                         \
        call;                                 \
        if (errno != EDOM)                    \
            (driver)->counts.errno_changes++; \
    } while (0)
