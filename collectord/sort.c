#include "collectord/sort.h"

#include <stdbool.h>
#include <string.h>

#define NUDGE_REACH 16

/* Moves back the items that are only a little late, which would each end a run. */
static void nudge(struct timed *items, size_t count)
{
    for (size_t i = NUDGE_REACH; i < count; i++) {
        struct timed item = items[i];
        size_t at = i;

        if (item.start_ns < items[i - NUDGE_REACH].start_ns)
            continue;
        for (; items[at - 1].start_ns > item.start_ns; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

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
    size_t left = first;
    size_t right = middle;

    /* Which side is next cannot be predicted, so this does not branch on it. */
    while (left < middle && right < end) {
        bool take_right = from[right].start_ns < from[left].start_ns;

        to[first++] = from[take_right ? right : left];
        right += take_right;
        left += !take_right;
    }
    memcpy(&to[first], &from[left < middle ? left : right], (end - first) * sizeof(*to));
}

const struct timed *sort_by_time(struct timed *items, size_t count)
{
    struct timed *spare = items + count;

    nudge(items, count);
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
