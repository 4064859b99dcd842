/* The union of intervals within one second. They may be added in any order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Nanoseconds into the second. */
struct interval {
    uint32_t start, end;
};

/* Start from zeros. */
struct busy {
    struct interval *intervals;
    uint32_t settled; /* the first so many are in order and apart */
    uint32_t count, capacity;
};

void busy_clear(struct busy *busy);

/* False without memory. */
bool busy_add(struct busy *busy, struct interval interval);

/* Returns by how much the union has grown since the last call, or -ENOMEM. */
int64_t busy_settle(struct busy *busy);

static inline size_t busy_size(const struct busy *busy)
{
    return busy->capacity * sizeof(struct interval);
}
