/* What the rollups share. */
#pragma once

#include <stdint.h>

/* Sums stop here. No honest one comes near it, and two of them add up without overflow. */
#define ROLLUP_SUM_MAX ((INT64_C(1) << 62) - 1)

static inline void rollup_add(int64_t *sum, uint64_t value)
{
    *sum = value < (uint64_t)(ROLLUP_SUM_MAX - *sum) ? *sum + (int64_t)value : ROLLUP_SUM_MAX;
}
