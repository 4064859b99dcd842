#include "cli/top/hottest.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#define MINUTE_NS (60 * NS_PER_S)

static int64_t minute_of(int64_t ns)
{
    return ns - ns % MINUTE_NS;
}

static void drop_reading(struct hottest *hottest, size_t index)
{
    struct reading *reading = &hottest->readings[index];

    rows_release(&reading->rows);
    memmove(reading, reading + 1, (--hottest->reading_count - index) * sizeof(*reading));
}

/* Leaves the reading to compare with in first place, and room for one more. */
static void prune(struct hottest *hottest, int64_t now_ns)
{
    struct reading *readings = hottest->readings;
    size_t count = hottest->reading_count;

    if (count == 0) {
        int64_t minute_ns = minute_of(now_ns - TOP_SPAN_NS);

        readings[hottest->reading_count++] = (struct reading){minute_ns, minute_ns, {0}};
    }
    if (count > 2 && readings[count - 1].time_ns - readings[count - 2].time_ns < NS_PER_S)
        drop_reading(hottest, count - 1);
    while (hottest->reading_count == ARRAY_SIZE(hottest->readings) ||
           (hottest->reading_count > 1 && now_ns - readings[1].time_ns >= TOP_SPAN_NS))
        drop_reading(hottest, 0);
}

static int row_order(const struct rows *old, size_t row, const char *name, int64_t minute_ns)
{
    int64_t old_ns = rows_integer(old, row, "minute_ns");

    return strcmp(rows_text(old, row, "name") ?: "", name)
               ?: (old_ns > minute_ns) - (old_ns < minute_ns);
}

static void add_kernel(struct hottest *hottest, struct hot_kernel more)
{
    struct hot_kernel *last = hottest->count > 0 ? &hottest->kernels[hottest->count - 1] : NULL;

    if (last && strcmp(last->name, more.name) == 0) {
        last->calls += more.calls;
        if (__builtin_add_overflow(last->total_ns, more.total_ns, &last->total_ns))
            last->total_ns = INT64_MAX;
    } else {
        hottest->kernels[hottest->count++] = more;
    }
}

static void subtract(struct hottest *hottest, const struct rows *new, const struct reading *base)
{
    const struct rows *old = &base->rows;

    for (size_t row = 0, at = 0; row < new->count; row++) {
        int64_t minute_ns = rows_integer(new, row, "minute_ns");
        struct hot_kernel kernel = {
            rows_text(new, row, "name") ?: "", rows_text(new, row, "short_name") ?: "",
            rows_integer(new, row, "calls"), rows_integer(new, row, "total_ns")};

        while (at < old->count && row_order(old, at, kernel.name, minute_ns) < 0)
            at++;
        if (at < old->count && row_order(old, at, kernel.name, minute_ns) == 0) {
            kernel.calls -= rows_integer(old, at, "calls");
            kernel.total_ns -= rows_integer(old, at, "total_ns");
        }
        if (kernel.calls > 0 && minute_ns >= base->first_minute_ns)
            add_kernel(hottest, kernel);
    }
}

static int by_time(const void *left, const void *right)
{
    const struct hot_kernel *a = left, *b = right;

    return (a->total_ns < b->total_ns) - (a->total_ns > b->total_ns) ?: strcmp(a->name, b->name);
}

int hottest_update(struct hottest *hottest, struct source *source, int64_t gpu, int64_t now_ns,
                   struct problem *problem)
{
    prune(hottest, now_ns);

    const struct reading *base = hottest->readings;
    struct reading *new = &hottest->readings[hottest->reading_count++];

    /* A kernel counts in the minute of its start, which may be well before it is recorded. */
    *new = (struct reading){now_ns, minute_of(base->time_ns - MINUTE_NS), {0}};

    const struct parameter parameters[] = {{"first", new->first_minute_ns}, {"gpu", gpu}, {0}};
    int error = source_glance(source, "top_kernels", parameters, &new->rows, problem);
    if (error < 0)
        return error;

    free(hottest->kernels);
    hottest->count = 0;
    hottest->span_ns = MAX(now_ns - base->time_ns, 1);
    hottest->kernels = calloc(new->rows.count + 1, sizeof(*hottest->kernels));
    if (!hottest->kernels)
        return problem_set(problem, -ENOMEM, "%s", strerror(ENOMEM));
    subtract(hottest, &new->rows, base);
    qsort(hottest->kernels, hottest->count, sizeof(*hottest->kernels), by_time);
    return 0;
}

void hottest_release(struct hottest *hottest)
{
    while (hottest->reading_count > 0)
        drop_reading(hottest, 0);
    free(hottest->kernels);
}
