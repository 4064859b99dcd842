/* Macros and clocks that every part uses. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define UNUSED __attribute__((unused))
#define EXPORTED __attribute__((visibility("default")))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

#define CACHE_LINE_SIZE 64
/* How far ahead to prefetch when reading what another core wrote. */
#define PREFETCH_DISTANCE KIB

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* Nanoseconds since the Unix epoch: the clock of every stored time. */
static inline int64_t wall_ns(void)
{
    return clock_ns(CLOCK_REALTIME);
}

/* The clock for deadlines and periods. */
static inline int64_t monotonic_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}
