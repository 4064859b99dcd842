/*
 * How long each GPU was busy, in a fixed number of equal steps from time 0. Work that overlaps
 * counts once. The steps double in length whenever work ends beyond the last one.
 */
#pragma once

#include <stdint.h>
#include <stdio.h>

#define BUSY_STEPS 512
#define BUSY_GPUS_MAX 128

/* Start from a zeroed struct. */
struct busy {
    int shift; /* a step is 1 << shift nanoseconds */
    size_t count;
    struct busy_gpu {
        int64_t gpu, until_ns;
        int64_t busy_ns[BUSY_STEPS];
    } gpus[BUSY_GPUS_MAX];
};

/* Work must come in order of start. What lies before time 0 is left out. */
void busy_add(struct busy *busy, int64_t gpu, int64_t start_ns, int64_t end_ns);

/* Writes JSON with the rows that page_usage.sql would give for these steps. */
void busy_write(const struct busy *busy, FILE *out);

static inline int64_t busy_step_ns(const struct busy *busy)
{
    return INT64_C(1) << busy->shift;
}
