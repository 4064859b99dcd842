#include "cli/report/range_totals.h"

#include <search.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "cli/report/pile.h"
#include "cli/report/span_functions.h"

enum argument {
    THREAD,
    START,
    END,
    NAME,
    NS
};

/* Sums wrap, so that no input overflows. */
struct work {
    uint64_t launches, ns;
};

/* Of one name on one thread. That with no name stands for the thread, too. */
struct tally {
    int64_t thread_id;
    const char *name;
    struct tally *next, *thread;
    uint64_t ranges, host_ns, self_ns;
    struct work total;
    size_t open;
    bool launches;       /* of a thread */
    struct work so_far;  /* of a thread: all that its ranges were given */
    struct edge *newest; /* of a thread: the top of its stack of openings */
    char text[];
};

/* A range's opening or closing. Openings are stacked, and leave a stack once seen to be over. */
struct edge {
    int64_t time, end;
    struct tally *tally;
    struct edge *below, *below_in_process;
};

struct launch {
    int64_t time, ns;
    struct tally *thread;
};

struct sweep {
    void *tree;
    struct tally *tallies;
    struct pile edges, launches;
    bool some_range_thread_launches;
    struct edge *newest;  /* of the threads that lend their ranges */
    struct tally *leader; /* the thread that last launched within a range of its own */
};

static int compare_tallies(const void *left, const void *right)
{
    const struct tally *a = left, *b = right;

    return ORDER_OF(a->thread_id, b->thread_id)
               ?: (a->name && b->name ? strcmp(a->name, b->name) : ORDER_OF(!a->name, !b->name));
}

/* Of two ranges that open together, the longer is the outer. */
static int compare_edges(const void *left, const void *right)
{
    const struct edge *a = left, *b = right;

    return ORDER_OF(a->time, b->time) ?: ORDER_OF(b->end, a->end);
}

static int compare_launches(const void *left, const void *right)
{
    const struct launch *a = left, *b = right;

    return ORDER_OF(a->time, b->time);
}

/* Finds or makes it. NULL without memory. */
static struct tally *sweep_tally(struct sweep *sweep, int64_t thread_id, const char *name)
{
    struct tally key = {.thread_id = thread_id, .name = name};
    struct tally **found = tfind(&key, &sweep->tree, compare_tallies);

    if (found)
        return *found;

    size_t size = name ? strlen(name) + 1 : 0;
    struct tally *tally = calloc(1, sizeof(*tally) + size);
    if (!tally)
        return NULL;
    tally->thread_id = thread_id;
    tally->name = name ? memcpy(tally->text, name, size) : NULL;
    if (!tsearch(tally, &sweep->tree, compare_tallies)) {
        free(tally);
        return NULL;
    }
    tally->next = sweep->tallies;
    return sweep->tallies = tally;
}

static bool sweep_add_edge(struct sweep *sweep, struct tally *tally, int64_t time, int64_t end)
{
    struct edge *edge = pile_add(&sweep->edges, sizeof(*edge));

    if (edge)
        *edge = (struct edge){time, end, .tally = tally};
    return edge;
}

static bool sweep_add_range(struct sweep *sweep, struct tally *thread, sqlite3_value **arguments)
{
    const char *name = (const char *)sqlite3_value_text(arguments[NAME]);
    struct tally *tally = name ? sweep_tally(sweep, thread->thread_id, name) : NULL;
    int64_t start = sqlite3_value_int64(arguments[START]);
    int64_t end = sqlite3_value_int64(arguments[END]);

    if (!tally)
        return false;
    tally->thread = thread;
    tally->ranges += sqlite3_value_type(arguments[NS]) != SQLITE_NULL;
    tally->host_ns += sqlite3_value_int64(arguments[NS]);
    return end <= start ||
           (sweep_add_edge(sweep, tally, start, end) && sweep_add_edge(sweep, tally, end, end));
}

static bool sweep_add(struct sweep *sweep, sqlite3_value **arguments)
{
    struct tally *thread = sweep_tally(sweep, sqlite3_value_int64(arguments[THREAD]), NULL);

    if (!thread)
        return false;
    if (sqlite3_value_type(arguments[NAME]) != SQLITE_NULL)
        return sweep_add_range(sweep, thread, arguments);

    struct launch *launch = pile_add(&sweep->launches, sizeof(*launch));
    thread->launches = true;
    if (launch)
        *launch = (struct launch){sqlite3_value_int64(arguments[START]),
                                  sqlite3_value_int64(arguments[NS]), thread};
    return launch;
}

void range_totals_step(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    struct sweep *sweep = sqlite3_aggregate_context(context, sizeof(*sweep));

    (void)count;
    if (!sweep || !sweep_add(sweep, arguments))
        sqlite3_result_error_nomem(context);
}

/* A name's total is what its thread had been given at the closing, less that at the opening. */
static void sweep_pass_edge(struct sweep *sweep, struct edge *edge)
{
    struct tally *tally = edge->tally, *thread = tally->thread;

    if (edge->time < edge->end) {
        edge->below = thread->newest;
        thread->newest = edge;
        edge->below_in_process = sweep->newest;
        if (thread->launches || !sweep->some_range_thread_launches)
            sweep->newest = edge;
        if (tally->open++ == 0) {
            tally->total.launches -= thread->so_far.launches;
            tally->total.ns -= thread->so_far.ns;
        }
    } else if (--tally->open == 0) {
        tally->total.launches += thread->so_far.launches;
        tally->total.ns += thread->so_far.ns;
    }
}

static struct edge *thread_innermost(struct tally *thread, int64_t time)
{
    while (thread->newest && thread->newest->end <= time)
        thread->newest = thread->newest->below;
    return thread->newest;
}

/* NULL if no range is open. */
static struct edge *sweep_innermost(struct sweep *sweep, const struct launch *launch)
{
    if (thread_innermost(launch->thread, launch->time))
        sweep->leader = launch->thread;
    if (sweep->leader && thread_innermost(sweep->leader, launch->time))
        return sweep->leader->newest;
    while (sweep->newest && sweep->newest->end <= launch->time)
        sweep->newest = sweep->newest->below_in_process;
    return sweep->newest;
}

static void sweep_pass_launch(struct sweep *sweep, const struct launch *launch)
{
    struct edge *range = sweep_innermost(sweep, launch);
    struct tally *tally = range ? range->tally : launch->thread;
    struct work *work = range ? &tally->thread->so_far : &tally->total;

    tally->self_ns += launch->ns;
    work->launches++;
    work->ns += launch->ns;
}

static void sweep_run(struct sweep *sweep)
{
    struct edge *edges = sweep->edges.items;
    struct launch *launches = sweep->launches.items;
    size_t passed = 0;

    for (size_t i = 0; i < sweep->edges.count; i++)
        sweep->some_range_thread_launches |= edges[i].tally->thread->launches;
    pile_sort(&sweep->edges, sizeof(*edges), compare_edges);
    pile_sort(&sweep->launches, sizeof(*launches), compare_launches);
    for (size_t i = 0; i < sweep->launches.count; i++) {
        while (passed < sweep->edges.count && edges[passed].time <= launches[i].time)
            sweep_pass_edge(sweep, &edges[passed++]);
        sweep_pass_launch(sweep, &launches[i]);
    }
    while (passed < sweep->edges.count)
        sweep_pass_edge(sweep, &edges[passed++]);
}

static void write_name(sqlite3_str *json, const char *name)
{
    sqlite3_str_appendall(json, name ? "\"" : "null");
    for (const char *letter = name; letter && *letter; letter++) {
        if ((unsigned char)*letter < ' ' || *letter == '"' || *letter == '\\')
            sqlite3_str_appendf(json, "\\u%04x", *letter);
        else
            sqlite3_str_appendchar(json, 1, *letter);
    }
    sqlite3_str_appendall(json, name ? "\"" : "");
}

static void write_tally(sqlite3_str *json, const struct tally *tally)
{
    sqlite3_str_appendf(json, "%s{\"name\":", sqlite3_str_length(json) > 1 ? "," : "");
    write_name(json, tally->name);
    sqlite3_str_appendf(json,
                        ",\"ranges\":%llu,\"host_ns\":%llu,\"launches\":%llu,\"total_ns\":%llu,"
                        "\"self_ns\":%llu}",
                        (sqlite3_uint64)tally->ranges, (sqlite3_uint64)tally->host_ns,
                        (sqlite3_uint64)tally->total.launches, (sqlite3_uint64)tally->total.ns,
                        (sqlite3_uint64)tally->self_ns);
}

void range_totals_final(sqlite3_context *context)
{
    struct sweep *sweep = sqlite3_aggregate_context(context, 0) ?: &(struct sweep){0};
    sqlite3_str *json = sqlite3_str_new(sqlite3_context_db_handle(context));

    sweep_run(sweep);
    sqlite3_str_appendall(json, "[");
    for (const struct tally *tally = sweep->tallies; tally; tally = tally->next)
        if (tally->ranges > 0 || tally->total.launches > 0)
            write_tally(json, tally);
    result_json_array(context, json);
    tdestroy(sweep->tree, free);
    free(sweep->edges.items);
    free(sweep->launches.items);
}
