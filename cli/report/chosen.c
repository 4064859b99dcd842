#include "cli/report/chosen.h"

#include <string.h>

#include "common/util.h"

#define PREFIX "chosen_"

enum timing {
    UNTIMED,
    SPAN,      /* of the view's category in `coverage`, which bounds its length */
    OPEN_SPAN, /* with no bound, and no end while it lasts */
    PERIOD,    /* from the time column, for period_ns */
};

static const struct view {
    const char *name;
    const char *gpus; /* its columns that name a GPU; with none, --gpu chooses processes */
    enum timing timing;
    const char *time_column;
    int64_t period_ns;
    bool ownerless;
} views[] = {
    {"kernels", "gpu", .timing = SPAN},
    {"memcpys", "gpu, src_gpu, dst_gpu", .timing = SPAN},
    {"memsets", "gpu", .timing = SPAN},
    {"graph_launches", "gpu", .timing = SPAN},
    {"um_faults", .timing = SPAN},
    {"um_migrations", "src_gpu, dst_gpu", .timing = SPAN},
    {"um_events", "gpu, peer_gpu", .timing = SPAN},
    {"api_calls", .timing = SPAN},
    {"allocations", .timing = OPEN_SPAN},
    {"nvtx_ranges", .timing = OPEN_SPAN},
    {"losses", .timing = OPEN_SPAN},
    {"kernel_stats", "gpu", PERIOD, "minute_ns", .period_ns = 60 * NS_PER_S},
    {"gpu_usage", "gpu", PERIOD, "second_ns", .period_ns = NS_PER_S},
    {"gpu_samples", "gpu", PERIOD, "time_ns", .period_ns = 1, .ownerless = true},
    {"gpus", "gpu", .ownerless = true},
    {"recent_launches", .timing = UNTIMED},
};

/* Starts the next condition of a WHERE clause. */
static sqlite3_str *where(sqlite3_str *sql, int *conditions)
{
    sqlite3_str_appendall(sql, (*conditions)++ ? "\n  AND " : "\nWHERE ");
    return sql;
}

static void write_processes(sqlite3_str *sql, const struct options *filters)
{
    int count = 0;

    sqlite3_str_appendall(sql, "SELECT * FROM processes");
    if (filters->job)
        sqlite3_str_appendf(where(sql, &count), "job = %Q", filters->job);
    if (filters->pid)
        sqlite3_str_appendf(where(sql, &count), "pid = %u", filters->pid);
    if (filters->one_gpu)
        sqlite3_str_appendf(where(sql, &count),
                            "process_id IN (SELECT process_id FROM gpu_usage WHERE gpu = %u\n"
                            "    UNION SELECT process_id FROM allocations WHERE gpu = %u)",
                            filters->gpu, filters->gpu);
}

static void write_clipping(sqlite3_str *sql, const struct view *view, const struct options *filters)
{
    long long since = filters->since_ns, until = window_end(filters);

    if (filters->since_ns || filters->until_ns)
        sqlite3_str_appendf(sql,
                            ", max(start_ns, %lld) AS from_ns, min(end_ns, %lld) AS to_ns,\n"
                            "    min(end_ns, %lld) - max(start_ns, %lld) AS inside_ns",
                            since, until, until, since);
    else
        sqlite3_str_appendf(sql, ", start_ns AS from_ns, end_ns AS to_ns, %s AS inside_ns",
                            view->timing == SPAN ? "duration_ns" : "end_ns - start_ns");
}

/* A category is its view's name in the singular. */
static int category_length(const char *view)
{
    return (int)strlen(view) - (strstr(view, "ches") ? 2 : 1);
}

static void write_since(sqlite3_str *sql, const struct view *view, long long since)
{
    if (view->timing == PERIOD)
        sqlite3_str_appendf(sql, "%s > %lld", view->time_column, since - view->period_ns);
    else if (view->timing == OPEN_SPAN)
        sqlite3_str_appendf(sql, "(end_ns IS NULL OR end_ns >= %lld)", since);
    else
        sqlite3_str_appendf(sql,
                            "end_ns >= %lld AND start_ns >= %lld\n"
                            "    - (SELECT max_duration_ns FROM coverage WHERE category = '%.*s')",
                            since, since, category_length(view->name), view->name);
}

/* A period that begins just as the window ends has nothing in it. */
static void write_until(sqlite3_str *sql, const struct view *view, long long until)
{
    if (view->timing == PERIOD)
        sqlite3_str_appendf(sql, "%s < %lld", view->time_column, until);
    else
        sqlite3_str_appendf(sql, "start_ns <= %lld", until);
}

static void write_view(sqlite3_str *sql, const struct view *view, const struct options *filters)
{
    int count = 0;

    sqlite3_str_appendall(sql, "SELECT *");
    if (view->timing == SPAN || view->timing == OPEN_SPAN)
        write_clipping(sql, view, filters);
    sqlite3_str_appendf(sql, " FROM %s", view->name);

    if (view->timing != UNTIMED && filters->since_ns)
        write_since(where(sql, &count), view, filters->since_ns);
    if (view->timing != UNTIMED && filters->until_ns)
        write_until(where(sql, &count), view, filters->until_ns);
    if (view->gpus && filters->one_gpu)
        sqlite3_str_appendf(where(sql, &count), "%u IN (%s)", filters->gpu, view->gpus);
    /* The plus keeps the planner on the search by time. */
    if (!view->ownerless && (filters->job || filters->pid || (filters->one_gpu && !view->gpus)))
        sqlite3_str_appendall(where(sql, &count),
                              "+process_id IN (SELECT process_id FROM " PREFIX "processes)");
}

bool chosen_write(sqlite3_str *sql, const char *table, const struct options *filters)
{
    if (strncmp(table, PREFIX, strlen(PREFIX)) != 0)
        return false;

    const char *name = table + strlen(PREFIX);
    if (strcmp(name, "processes") == 0) {
        write_processes(sql, filters);
        return true;
    }
    for (const struct view *view = views; view < views + ARRAY_SIZE(views); view++) {
        if (strcmp(name, view->name) == 0) {
            write_view(sql, view, filters);
            return true;
        }
    }
    return false;
}
