/* Sorts by time. Each batch is nearly in order already, which a merge of runs can use. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct timed {
    int64_t start_ns;
    int64_t value;
};

/* `items` has room for twice `count`. Returns the half that holds the result. It is stable. */
const struct timed *sort_by_time(struct timed *items, size_t count);
