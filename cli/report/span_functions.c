#include "cli/report/span_functions.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

#include "cli/report/pile.h"

struct span {
    int64_t start, end;
};

struct spans {
    struct pile pile;
    bool shuffled;
    int64_t wanted; /* gaps */
};

static uint64_t span_length(const struct span *span)
{
    return (uint64_t)span->end - (uint64_t)span->start;
}

static int compare_starts(const void *left, const void *right)
{
    const struct span *a = left, *b = right;

    return ORDER_OF(a->start, b->start);
}

static int compare_lengths(const void *left, const void *right)
{
    return ORDER_OF(span_length(right), span_length(left)) ?: compare_starts(left, right);
}

/* Extends `span` if `next` starts within it. */
static bool span_absorb(struct span *span, struct span next)
{
    if (next.start < span->start || next.start > span->end)
        return false;
    span->end = MAX(span->end, next.end);
    return true;
}

static bool spans_add(struct spans *spans, struct span span)
{
    if (spans->pile.count > 0) {
        struct span *last = (struct span *)spans->pile.items + spans->pile.count - 1;

        if (span_absorb(last, span))
            return true;
        spans->shuffled |= span.start < last->start;
    }

    struct span *place = pile_add(&spans->pile, sizeof(span));
    if (place)
        *place = span;
    return place;
}

/* Leaves them in order, and apart from each other. */
static void spans_merge(struct spans *spans)
{
    struct span *items = spans->pile.items;
    size_t last = 0;

    if (!spans->shuffled)
        return;
    pile_sort(&spans->pile, sizeof(*items), compare_starts);
    for (size_t i = 1; i < spans->pile.count; i++)
        if (!span_absorb(&items[last], items[i]))
            items[++last] = items[i];
    spans->pile.count = last + 1;
}

/* Returns NULL if the row adds nothing. */
static struct spans *gather(sqlite3_context *context, sqlite3_value **arguments)
{
    struct span span = {sqlite3_value_int64(arguments[0]), sqlite3_value_int64(arguments[1])};

    if (sqlite3_value_type(arguments[0]) == SQLITE_NULL ||
        sqlite3_value_type(arguments[1]) == SQLITE_NULL || span.end < span.start)
        return NULL;

    struct spans *spans = sqlite3_aggregate_context(context, sizeof(*spans));
    if (!spans || !spans_add(spans, span))
        sqlite3_result_error_nomem(context);
    return spans;
}

/* The caller frees the pile. */
static struct spans gathered(sqlite3_context *context)
{
    struct spans *spans = sqlite3_aggregate_context(context, 0);

    if (!spans)
        return (struct spans){0};
    spans_merge(spans);
    return *spans;
}

void covered_step(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    gather(context, arguments);
}

void covered_final(sqlite3_context *context)
{
    struct pile pile = gathered(context).pile;
    struct span *items = pile.items;
    uint64_t length = 0;

    for (size_t i = 0; i < pile.count; i++)
        length += span_length(&items[i]);
    sqlite3_result_int64(context, (int64_t)MIN(length, INT64_MAX));
    free(items);
}

void longest_gaps_step(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    struct spans *spans = gather(context, arguments);

    if (spans)
        spans->wanted = sqlite3_value_int64(arguments[count - 1]);
}

void longest_gaps_final(sqlite3_context *context)
{
    struct spans spans = gathered(context);
    struct span *items = spans.pile.items;
    sqlite3_str *json = sqlite3_str_new(sqlite3_context_db_handle(context));

    spans.pile.count -= spans.pile.count > 0;
    for (size_t i = 0; i < spans.pile.count; i++)
        items[i] = (struct span){items[i].end, items[i + 1].start};
    pile_sort(&spans.pile, sizeof(*items), compare_lengths);

    sqlite3_str_appendall(json, "[");
    for (size_t i = 0; i < spans.pile.count && i < (uint64_t)spans.wanted; i++)
        sqlite3_str_appendf(json, "%s[%lld,%lld]", i ? "," : "", (long long)items[i].start,
                            (long long)items[i].end);
    result_json_array(context, json);
    free(items);
}

void result_json_array(sqlite3_context *context, sqlite3_str *json)
{
    sqlite3_str_appendall(json, "]");
    if (sqlite3_str_errcode(json) == SQLITE_OK)
        sqlite3_result_text(context, sqlite3_str_value(json), -1, SQLITE_TRANSIENT);
    else
        sqlite3_result_error_code(context, sqlite3_str_errcode(json));
    sqlite3_free(sqlite3_str_finish(json));
}
