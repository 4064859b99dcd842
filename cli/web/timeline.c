#include "cli/web/timeline.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cli/report/chosen.h"
#include "cli/web/labels.h"

#define FIRST_GRAIN_NS NS_PER_US
#define LANE_KINDS_MAX 8
#define LANE_KIND_SIZE 16
/* In place of SQL's NULL. */
#define NONE (-1)

/* Of page_events.sql. */
enum column {
    COLUMN_LANE,
    COLUMN_PROCESS,
    COLUMN_GPU,
    COLUMN_NUMBER,
    COLUMN_START,
    COLUMN_END,
    COLUMN_CATEGORY, /* the first of the labels */
    COLUMN_NAME,
    COLUMN_FULL_NAME,
    COLUMN_NOTE,
    COLUMN_AMOUNT,
    COLUMN_LAUNCH,
    COLUMN_THREAD,
};
#define ITEM_LABELS (COLUMN_AMOUNT - COLUMN_CATEGORY)

struct lane_key {
    int64_t process, gpu, number;
    char kind[LANE_KIND_SIZE];
};

struct lane {
    struct lane_key key;
    struct item *last;
};

/* An event, or a block of several. */
struct item {
    struct lane *lane;
    int64_t start_ns, end_ns;
    int64_t count, busy_ns, longest_ns;
    int64_t amount, lead_ns, thread; /* of the longest, as the labels are */
    struct label *labels[ITEM_LABELS];
};

struct timeline {
    const struct options *filters;
    struct extent extent;
    int64_t events, grain_ns;
    size_t count, lane_count;
    struct labels labels;
    struct busy busy;
    struct lane *sorted_lanes[TIMELINE_LANES_MAX + LANE_KINDS_MAX];
    struct lane lanes[TIMELINE_LANES_MAX + LANE_KINDS_MAX];
    struct item items[TIMELINE_ITEMS_MAX + 1];
};

static int64_t integer_of(sqlite3_stmt *row, enum column column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL ? NONE
                                                           : sqlite3_column_int64(row, column);
}

static struct text text_in(sqlite3_stmt *row, enum column column)
{
    const char *bytes = (const char *)sqlite3_column_text(row, column);

    return (struct text){bytes, sqlite3_column_bytes(row, column)};
}

/* NULL if it is new and there are `most` lanes already. */
static struct lane *lane_find(struct timeline *timeline, const struct lane_key *key, size_t most)
{
    struct lane **sorted = timeline->sorted_lanes;
    size_t low = 0, high = timeline->lane_count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = memcmp(key, &sorted[middle]->key, sizeof(*key));

        if (order == 0)
            return sorted[middle];
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    if (timeline->lane_count >= most)
        return NULL;
    for (size_t i = timeline->lane_count; i > low; i--)
        sorted[i] = sorted[i - 1];
    sorted[low] = &timeline->lanes[timeline->lane_count++];
    *sorted[low] = (struct lane){.key = *key};
    return sorted[low];
}

static struct lane *lane_of(struct timeline *timeline, sqlite3_stmt *row)
{
    struct lane_key key = {.process = integer_of(row, COLUMN_PROCESS),
                           .gpu = integer_of(row, COLUMN_GPU),
                           .number = integer_of(row, COLUMN_NUMBER)};

    strncpy(key.kind, text_in(row, COLUMN_LANE).bytes ?: "", sizeof(key.kind) - 1);

    struct lane *lane = lane_find(timeline, &key, TIMELINE_LANES_MAX);
    key.process = key.gpu = key.number = NONE;
    return lane ?: lane_find(timeline, &key, ARRAY_SIZE(timeline->lanes));
}

static void drop_labels(struct timeline *timeline, const struct item *item)
{
    for (size_t i = 0; i < ITEM_LABELS; i++)
        label_drop(&timeline->labels, item->labels[i]);
}

/* The block that the item joins, or NULL. */
static struct item *block_for(const struct timeline *timeline, const struct item *item)
{
    struct item *last = item->lane->last;

    if (!last || timeline->grain_ns == 0 ||
        MAX(last->end_ns, item->end_ns) - last->start_ns > timeline->grain_ns)
        return NULL;
    return last;
}

static void join(struct timeline *timeline, struct item *block, const struct item *item)
{
    bool is_longest = item->longest_ns > block->longest_ns;
    struct item joined = is_longest ? *item : *block;

    joined.start_ns = block->start_ns;
    joined.end_ns = MAX(block->end_ns, item->end_ns);
    joined.count = block->count + item->count;
    joined.busy_ns =
        block->busy_ns + MIN(item->busy_ns, joined.end_ns - MAX(block->end_ns, item->start_ns));
    drop_labels(timeline, is_longest ? block : item);
    *block = joined;
}

static void place(struct timeline *timeline, struct item item)
{
    struct item *block = block_for(timeline, &item);

    if (block) {
        join(timeline, block, &item);
    } else {
        item.lane->last = &timeline->items[timeline->count++];
        *item.lane->last = item;
    }
}

/* At the widest grain each lane is one block, and those always fit. */
static void coarsen(struct timeline *timeline)
{
    size_t count = timeline->count;
    int64_t growth_ns = MAX(timeline->grain_ns / 4, FIRST_GRAIN_NS);

    timeline->grain_ns += MIN(growth_ns, INT64_MAX - timeline->grain_ns);
    timeline->count = 0;
    for (size_t i = 0; i < timeline->lane_count; i++)
        timeline->lanes[i].last = NULL;
    for (size_t i = 0; i < count; i++)
        place(timeline, timeline->items[i]);
}

static struct item item_of(struct timeline *timeline, sqlite3_stmt *row)
{
    int64_t start_ns = MAX(integer_of(row, COLUMN_START), 0);
    int64_t end_ns = MAX(integer_of(row, COLUMN_END), start_ns);
    int64_t launch_ns = integer_of(row, COLUMN_LAUNCH);

    return (struct item){
        .lane = lane_of(timeline, row),
        .start_ns = start_ns,
        .end_ns = end_ns,
        .count = 1,
        .busy_ns = end_ns - start_ns,
        .longest_ns = end_ns - start_ns,
        .amount = integer_of(row, COLUMN_AMOUNT),
        .lead_ns = launch_ns < 0 ? 0 : start_ns - launch_ns,
        .thread = integer_of(row, COLUMN_THREAD),
    };
}

static void count_event(struct timeline *timeline, const struct item *item, sqlite3_stmt *row)
{
    struct extent *extent = &timeline->extent;
    int64_t to_ns = MIN(item->end_ns, window_end(timeline->filters));
    int64_t gpu = integer_of(row, COLUMN_GPU);

    if (timeline->events++ == 0)
        extent->from_ns = extent->to_ns = MAX(item->start_ns, timeline->filters->since_ns);
    extent->to_ns = MAX(extent->to_ns, to_ns);
    if (gpu != NONE && strcmp(item->lane->key.kind, "stream") == 0)
        busy_add(&timeline->busy, gpu, item->start_ns - extent->from_ns, to_ns - extent->from_ns);
}

static int take_event(void *context, sqlite3_stmt *row)
{
    struct timeline *timeline = context;
    struct item item = item_of(timeline, row);
    const struct item *block = block_for(timeline, &item);
    bool is_named = !block || item.longest_ns > block->longest_ns;
    int error = 0;

    count_event(timeline, &item, row);
    for (int i = 0; is_named && error == 0 && i < ITEM_LABELS; i++)
        error = label_take(&timeline->labels, text_in(row, COLUMN_CATEGORY + i), &item.labels[i]);
    place(timeline, item);
    while (timeline->count > TIMELINE_ITEMS_MAX || timeline->labels.size > TIMELINE_LABELS_MAX_SIZE)
        coarsen(timeline);
    return error;
}

static void drop_all_labels(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->count; i++)
        drop_labels(timeline, &timeline->items[i]);
}

static void forget_events(void *context)
{
    struct timeline *timeline = context;
    const struct options *filters = timeline->filters;

    drop_all_labels(timeline);
    memset(timeline, 0, sizeof(*timeline));
    timeline->filters = filters;
}

int timeline_read(struct source *source, const struct options *filters, struct timeline **timeline,
                  struct problem *problem)
{
    *timeline = calloc(1, sizeof(**timeline));
    if (!*timeline)
        return problem_set(problem, -ENOMEM, "%s", strerror(ENOMEM));
    (*timeline)->filters = filters;

    const struct row_sink sink = {take_event, forget_events, *timeline};
    return source_each(source, "page_events", NULL, &sink, problem);
}

struct extent timeline_extent(const struct timeline *timeline)
{
    return timeline->extent;
}

const struct busy *timeline_busy(const struct timeline *timeline)
{
    return &timeline->busy;
}

static void write_lanes(const struct timeline *timeline, FILE *out)
{
    for (size_t i = 0; i < timeline->lane_count; i++) {
        const struct lane_key *key = &timeline->lanes[i].key;

        fprintf(out,
                "%s{\"kind\":\"%s\",\"process\":%" PRId64 ",\"gpu\":%" PRId64 ",\"number\":%" PRId64
                "}",
                i ? ",\n" : "", key->kind, key->process, key->gpu, key->number);
    }
}

/* Its start counts from that of the item before. What most items lack comes last, or not at all. */
static void write_item(const struct timeline *timeline, const struct item *item, FILE *out)
{
    bool is_first = item == timeline->items;

    fprintf(out, "%s[%td,%" PRId64 ",%" PRId64, is_first ? "" : ",\n", item->lane - timeline->lanes,
            item->start_ns - (is_first ? timeline->extent.from_ns : item[-1].start_ns),
            item->end_ns - item->start_ns);
    for (size_t i = 0; i < ITEM_LABELS; i++)
        fprintf(out, ",%zu", label_number(item->labels[i]));
    if (item->count > 1 || item->amount != NONE || item->thread != NONE)
        fprintf(out, ",%" PRId64 ",%" PRId64 ",%" PRId64, item->amount, item->thread,
                item->lead_ns);
    if (item->count > 1)
        fprintf(out, ",%" PRId64 ",%" PRId64, item->count, item->busy_ns);
    fputc(']', out);
}

void timeline_write(struct timeline *timeline, FILE *out)
{
    size_t defined = 0;

    fprintf(out, "{\"events\":%" PRId64 ",\"grain_ns\":%" PRId64 ",\"span_ns\":%" PRId64,
            timeline->events, timeline->grain_ns,
            timeline->extent.to_ns - timeline->extent.from_ns);
    fputs(",\n\"lanes\":[", out);
    write_lanes(timeline, out);
    fputs("],\n\"labels\":[null", out);
    for (size_t i = 0; i < timeline->count; i++)
        for (size_t label = 0; label < ITEM_LABELS; label++)
            label_define(timeline->items[i].labels[label], &defined, out);
    fputs("],\n\"items\":[", out);
    for (size_t i = 0; i < timeline->count; i++)
        write_item(timeline, &timeline->items[i], out);
    fputs("]}", out);
}

void timeline_free(struct timeline *timeline)
{
    if (timeline)
        drop_all_labels(timeline);
    free(timeline);
}
