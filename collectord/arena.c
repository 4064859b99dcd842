#include "collectord/arena.h"

#include <libiberty/objalloc.h>

/* Charged to every piece, so that a million tiny ones cost what they take. */
#define PIECE_OVERHEAD 8

void *arena_alloc(struct arena *arena, size_t size)
{
    if (size > arena->limit || size + PIECE_OVERHEAD > arena->limit - arena->used) {
        arena->exceeded = true;
        return NULL;
    }
    if (!arena->pool)
        arena->pool = objalloc_create();
    if (!arena->pool)
        return NULL;
    arena->used += size + PIECE_OVERHEAD;
    return objalloc_alloc(arena->pool, size);
}

void arena_clear(struct arena *arena)
{
    if (arena->pool)
        objalloc_free(arena->pool);
    *arena = (struct arena){.limit = arena->limit};
}
