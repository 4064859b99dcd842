/* Memory that is handed out piece by piece, up to a limit, and freed all at once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Start from {.limit = N}. */
struct arena {
    size_t limit;
    size_t used;
    bool exceeded; /* whether the limit has refused a request */
    struct objalloc *pool;
};

/* NULL past the limit, or without memory. */
void *arena_alloc(struct arena *arena, size_t size);

/* Frees every piece. The arena can be used again. */
void arena_clear(struct arena *arena);
