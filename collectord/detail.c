#include "collectord/detail.h"

#include <stdlib.h>
#include <sys/param.h>

#include "collectord/kinds.h"
#include "collectord/message.h"
#include "collectord/notes.h"
#include "collectord/stage.h"

struct extent {
    int64_t oldest_ns, newest_ns, max_duration_ns;
};

static const struct extent no_extent = {.oldest_ns = INT64_MAX};

struct detail {
    struct sql *sql;
    struct dictionary *dictionary;
    struct stage *stages[CATEGORY_COUNT];
    struct extent extents[CATEGORY_COUNT]; /* of what has come since the last flush */
};

struct detail *detail_new(struct sql *sql, struct dictionary *dictionary)
{
    struct detail *detail = malloc(sizeof(*detail));

    if (!detail)
        return NULL;
    *detail = (struct detail){.sql = sql, .dictionary = dictionary};
    for (size_t category = 1; category < CATEGORY_COUNT; category++) {
        detail->extents[category] = no_extent;
        detail->stages[category] = stage_new(sql, kinds[category].table);
        if (!detail->stages[category]) {
            free(detail);
            return NULL;
        }
    }
    return detail;
}

void detail_free(struct detail *detail)
{
    free(detail);
}

static void extent_cover(struct extent *extent, int64_t start_ns, int64_t duration_ns)
{
    extent->oldest_ns = MIN(extent->oldest_ns, start_ns);
    extent->newest_ns = MAX(extent->newest_ns, start_ns + duration_ns);
    extent->max_duration_ns = MAX(extent->max_duration_ns, duration_ns);
}

static bool launch_is_valid(const Wl__Batch *batch, const Wl__Work *work, size_t i)
{
    uint64_t launch_ns = (uint64_t)work->spans->start_ns[i] - (uint64_t)work->lead_ns[i];

    return batch->origins->thread_id[work->origin[i]] == 0 ||
           times_are_valid((int64_t)launch_ns, 0);
}

/* Returns how many records had no valid time. */
static size_t stage_table(struct detail *detail, struct process *process, const Wl__Batch *batch,
                          Wl__Category category)
{
    const struct kind *kind = &kinds[category];
    const void *table = *(void *const *)((const char *)batch + kind->offset);
    const Wl__Spans *spans = table_part(table, &wl__spans__descriptor);
    const Wl__Work *work = table_part(table, &wl__work__descriptor);
    size_t invalid = 0;

    for (size_t i = 0; spans && i < spans->rows; i++) {
        if (!times_are_valid(spans->start_ns[i], spans->duration_ns[i]) ||
            (work && !launch_is_valid(batch, work, i))) {
            invalid++;
            continue;
        }

        int64_t *row = stage_push(detail->stages[category]);
        if (!row)
            break;
        row[COLUMN_START] = spans->start_ns[i];
        row[COLUMN_OWNER] = process->id;
        row[COLUMN_SERIAL] = (int64_t)process->tallies[category].written++;
        row[COLUMN_DURATION] = (int64_t)spans->duration_ns[i];
        extent_cover(&detail->extents[category], row[COLUMN_START], row[COLUMN_DURATION]);
        kind->fill(detail->dictionary, batch, i, row);
    }
    return invalid;
}

static void add_releases(struct detail *detail, int64_t process_id, const Wl__Releases *releases)
{
    struct extent *extent = &detail->extents[WL__CATEGORY__CATEGORY_ALLOCATION];

    for (size_t i = 0; i < releases->rows; i++) {
        int64_t time_ns = (int64_t)releases->time_ns[i];

        if (!times_are_valid(time_ns, 0))
            continue;
        extent->newest_ns = MAX(extent->newest_ns, time_ns);
        SQL_RUN(detail->sql, "INSERT OR IGNORE INTO release_rows VALUES (?, ?, ?)",
                sql_int(process_id), sql_int(releases->address[i]), sql_int(time_ns));
    }
}

static void end_ranges(struct detail *detail, int64_t process_id, const Wl__NvtxEnds *ends)
{
    /* The ranges that these end may still be waiting. */
    stage_flush(detail->stages[WL__CATEGORY__CATEGORY_NVTX_RANGE]);
    for (size_t i = 0; i < ends->rows; i++) {
        int64_t start_ns = (int64_t)ends->start_ns[i];

        if (!times_are_valid(start_ns, ends->duration_ns[i]))
            continue;
        SQL_RUN(detail->sql,
                "UPDATE nvtx_range_rows SET duration_ns = ? "
                "WHERE start_ns = ? AND process_id = ? AND range_id = ? AND duration_ns ISNULL",
                sql_int(ends->duration_ns[i]), sql_int(start_ns), sql_int(process_id),
                sql_int(ends->id[i]));
        if (sql_changed(detail->sql))
            extent_cover(&detail->extents[WL__CATEGORY__CATEGORY_NVTX_RANGE], start_ns,
                         (int64_t)ends->duration_ns[i]);
    }
}

void detail_add_batch(struct detail *detail, struct process *process, const Wl__Batch *batch)
{
    for (Wl__Category category = 1; category < CATEGORY_COUNT; category++) {
        const Wl__Loss loss = {
            .cause = WL__LOSS_CAUSE__LOSS_CAUSE_INVALID_TIME,
            .category = category,
            .records = stage_table(detail, process, batch, category),
            .start_ns = batch->time_ns,
        };

        if (loss.records > 0)
            notes_add_loss(detail->sql, process->id, &loss);
    }
    if (batch->releases)
        add_releases(detail, process->id, batch->releases);
    if (table_rows(batch->nvtx_ends) > 0)
        end_ranges(detail, process->id, batch->nvtx_ends);
}

size_t detail_size(const struct detail *detail)
{
    size_t size = 0;

    for (size_t category = 1; category < CATEGORY_COUNT; category++)
        size += stage_size(detail->stages[category]);
    return size;
}

void detail_flush(struct detail *detail)
{
    for (size_t category = 1; category < CATEGORY_COUNT; category++) {
        struct extent *extent = &detail->extents[category];

        stage_flush(detail->stages[category]);
        if (extent->newest_ns == 0)
            continue;
        SQL_RUN(
            detail->sql,
            "INSERT INTO coverage_rows VALUES (?1, ?2, ?3, ?4) ON CONFLICT (category) DO UPDATE "
            "SET oldest_ns = min(oldest_ns, ?2), newest_ns = max(newest_ns, ?3), "
            "max_duration_ns = max(max_duration_ns, ?4)",
            sql_int(category), sql_int(extent->oldest_ns), sql_int(extent->newest_ns),
            sql_int(extent->max_duration_ns));
        *extent = no_extent;
    }
}
