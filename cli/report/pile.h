/* What an SQL aggregate has gathered: a growing array of items of one size. Zeroed, it is empty. */
#pragma once

#include <stdlib.h>

#define PILE_FIRST_CAPACITY 64

struct pile {
    void *items;
    size_t count, capacity;
};

/* Returns the place of one more item, or NULL without memory. */
static inline void *pile_add(struct pile *pile, size_t size)
{
    if (pile->count == pile->capacity) {
        size_t capacity = 2 * pile->capacity ?: PILE_FIRST_CAPACITY;
        void *items = reallocarray(pile->items, capacity, size);

        if (!items)
            return NULL;
        pile->items = items;
        pile->capacity = capacity;
    }
    return (char *)pile->items + size * pile->count++;
}

static inline void pile_sort(struct pile *pile, size_t size,
                             int (*compare)(const void *, const void *))
{
    if (pile->count > 1)
        qsort(pile->items, pile->count, size, compare);
}

/* The result of a comparison function, for two numbers. */
#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))
