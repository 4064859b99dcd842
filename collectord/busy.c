#include "collectord/busy.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "collectord/sort.h"

void busy_clear(struct busy *busy)
{
    free(busy->intervals);
    *busy = (struct busy){0};
}

static bool resize(struct busy *busy, uint32_t capacity)
{
    struct interval *intervals = reallocarray(busy->intervals, capacity, sizeof(*intervals));

    if (!intervals)
        return false;
    busy->intervals = intervals;
    busy->capacity = capacity;
    return true;
}

bool busy_add(struct busy *busy, struct interval interval)
{
    if (interval.start == interval.end)
        return true;
    if (busy->count > busy->settled) {
        struct interval *last = &busy->intervals[busy->count - 1];

        if (interval.start >= last->start && interval.start <= last->end) {
            last->end = MAX(last->end, interval.end);
            return true;
        }
    }
    if (busy->count == busy->capacity && !resize(busy, 2 * busy->capacity + 1))
        return false;
    busy->intervals[busy->count++] = interval;
    return true;
}

static int64_t length(const struct busy *busy, uint32_t first)
{
    int64_t total = 0;

    for (uint32_t i = first; i < busy->settled; i++)
        total += busy->intervals[i].end - busy->intervals[i].start;
    return total;
}

/* The settled intervals before this one end before any new one starts. */
static uint32_t first_touched(const struct busy *busy)
{
    uint32_t earliest = UINT32_MAX;
    uint32_t first = busy->settled;

    for (uint32_t i = busy->settled; i < busy->count; i++)
        earliest = MIN(earliest, busy->intervals[i].start);
    while (first > 0 && busy->intervals[first - 1].end >= earliest)
        first--;
    return first;
}

int64_t busy_settle(struct busy *busy)
{
    if (busy->count == busy->settled)
        return 0;

    uint32_t first = first_touched(busy);
    size_t count = busy->count - first;
    int64_t before = length(busy, first);
    struct timed *items = reallocarray(NULL, 2 * count, sizeof(*items));
    if (!items)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        items[i] = (struct timed){busy->intervals[first + i].start, busy->intervals[first + i].end};

    const struct timed *sorted = sort_by_time(items, count);
    busy->count = busy->settled = first;
    for (size_t i = 0; i < count; i++)
        busy_add(busy, (struct interval){sorted[i].start_ns, sorted[i].value});
    busy->settled = busy->count;
    free(items);
    if (busy->count > 0 && busy->count < busy->capacity)
        resize(busy, busy->count);
    return length(busy, first) - before;
}
