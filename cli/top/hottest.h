/*
 * The kernels that took most time in the last seconds, read from the rollups alone.
 *
 * Rollups are by the minute, so a few readings are kept, and the newest is compared with one that
 * is TOP_SPAN_S old. Until there is one, the totals run from the start of a minute.
 */
#pragma once

#include "cli/report/source.h"

#define TOP_SPAN_S 5
#define TOP_SPAN_NS (TOP_SPAN_S * NS_PER_S)

struct hot_kernel {
    const char *name, *short_name;
    int64_t calls, total_ns;
};

struct reading {
    int64_t time_ns, first_minute_ns;
    struct rows rows;
};

/* Start from a zeroed struct. */
struct hottest {
    struct reading readings[TOP_SPAN_S + 3]; /* oldest first; all but the last a second apart */
    size_t reading_count;
    struct hot_kernel *kernels; /* hottest first, until the next update */
    size_t count;
    int64_t span_ns;
};

/* `gpu` is -1 for all. */
int hottest_update(struct hottest *hottest, struct source *source, int64_t gpu, int64_t now_ns,
                   struct problem *problem);

void hottest_release(struct hottest *hottest);
