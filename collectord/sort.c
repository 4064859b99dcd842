#include "collectord/sort.h"

#include <stdbool.h>

static size_t run_end(const struct timed *items, size_t at, size_t count)
{
    if (at == count)
        return at;
    for (at++; at < count && items[at - 1].start_ns <= items[at].start_ns;)
        at++;
    return at;
}

static void merge(const struct timed *from, struct timed *to, size_t first, size_t middle,
                  size_t end)
{
    for (size_t left = first, right = middle; first < end; first++) {
        bool take_left =
            right == end || (left < middle && from[left].start_ns <= from[right].start_ns);

        to[first] = from[take_left ? left++ : right++];
    }
}

const struct timed *sort_by_time(struct timed *items, size_t count)
{
    struct timed *spare = items + count;

    while (run_end(items, 0, count) < count) {
        struct timed *merged = spare;

        for (size_t first = 0; first < count;) {
            size_t middle = run_end(items, first, count);
            size_t end = run_end(items, middle, count);

            merge(items, merged, first, middle, end);
            first = end;
        }
        spare = items;
        items = merged;
    }
    return items;
}
