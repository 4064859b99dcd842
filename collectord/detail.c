#include "collectord/detail.h"

#include <stdlib.h>
#include <sys/param.h>

#include "collectord/kinds.h"
#include "collectord/map.h"
#include "collectord/notes.h"
#include "collectord/space.h"
#include "collectord/stage.h"

/* Rows that share a start cannot be told apart by time, and must not make one step unbounded. */
#define EVICTED_TIES_MAX 4096

struct extent {
    int64_t oldest_ns, newest_ns, max_duration_ns;
};

static const struct extent no_extent = {.oldest_ns = INT64_MAX};

struct owner {
    struct map_entry entry;
    int64_t rows;
};

struct detail {
    struct sql *sql;
    struct wal *wal;
    struct dictionary *dictionary;
    struct counts *counts;
    struct stage *stages[CATEGORY_COUNT];
    struct extent extents[CATEGORY_COUNT]; /* of what has come since the last flush */
    struct ring rings[CATEGORY_COUNT];     /* by category, with the releases in place of none */
    struct map owners;                     /* of the rows being evicted or withheld */
    int64_t evictions_left;
};

static void count_owner(struct detail *detail, int64_t id)
{
    struct owner *owner = map_get(&detail->owners, MAP_KEY(id));

    if (owner)
        owner->rows++;
    else
        sql_fail_for_memory(detail->sql);
}

/* The last condition of each DELETE, so that one pass both deletes rows and counts them. */
static void count_owner_in_sql(sqlite3_context *call, UNUSED int argc, sqlite3_value **argv)
{
    struct detail *detail = sqlite3_user_data(call);
    bool evicts = detail->evictions_left-- > 0;

    if (evicts)
        count_owner(detail, sqlite3_value_int64(argv[0]));
    sqlite3_result_int(call, evicts);
}

struct detail *detail_new(struct sql *sql, struct wal *wal, struct dictionary *dictionary,
                          struct counts *counts)
{
    struct detail *detail = malloc(sizeof(*detail));

    if (!detail)
        return NULL;
    *detail = (struct detail){.sql = sql, .wal = wal, .dictionary = dictionary, .counts = counts};
    detail->rings[0] = (struct ring)RING("release_rows", "time_ns", "", "");
    map_init(&detail->owners, sizeof(struct owner));

    bool ready = sqlite3_create_function(sql_database(sql), "count_owner", 1, SQLITE_UTF8, detail,
                                         count_owner_in_sql, NULL, NULL) == SQLITE_OK;
    for (size_t category = 1; ready && category < CATEGORY_COUNT; category++) {
        detail->extents[category] = no_extent;
        detail->rings[category] = kinds[category].ring;
        detail->stages[category] = stage_new(sql, kinds[category].table);
        ready = detail->stages[category] != NULL;
    }
    if (ready)
        return detail;
    free(detail);
    return NULL;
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

static void add_loss(struct detail *detail, int64_t process_id, Wl__LossCause cause,
                     Wl__Category category, int64_t records, const struct extent *extent)
{
    const Wl__Loss loss = {.cause = cause,
                           .category = category,
                           .records = records,
                           .start_ns = extent->oldest_ns,
                           .end_ns = extent->newest_ns};

    if (records > 0)
        notes_add_loss(detail->sql, detail->counts, process_id, &loss);
}

/* Moves the counted rows out of `stored`: to `evicted`, or to a loss if there is a cause. */
static void settle_owners(struct detail *detail, Wl__Category category, Wl__LossCause cause)
{
    if (detail->owners.count == 0)
        return;

    int64_t mark = space_mark(detail->sql);
    for (const struct owner *owner = map_oldest(&detail->owners); owner; owner = map_newer(owner)) {
        const int64_t *found = SQL_RUN(detail->sql, kinds[category].process_of_owner,
                                       sql_int(owner->entry.key.columns[0]));
        int64_t process_id = found ? found[0] : 0;
        int64_t withheld = cause == NO_LOSS ? 0 : owner->rows;

        SQL_RUN(detail->sql,
                "INSERT INTO tally_rows (process_id, category, evicted, withheld) "
                "VALUES (?1, ?2, ?3, ?4) ON CONFLICT (process_id, category) "
                "DO UPDATE SET evicted = evicted + ?3, withheld = withheld + ?4",
                sql_int(process_id), sql_int(category), sql_int(owner->rows - withheld),
                sql_int(withheld));
        add_loss(detail, process_id, cause, category, withheld, &detail->extents[category]);
        detail->counts->stored[category] -= withheld;
        detail->counts->evicted[category] += owner->rows - withheld;
    }
    space_charge(detail->sql, ACCOUNT_NOTES, mark);
    map_clear(&detail->owners);
}

static void flush_table(struct detail *detail, Wl__Category category)
{
    stage_flush(detail->stages[category], detail->wal);
    for (const int64_t *row; (row = stage_take_unwritten(detail->stages[category]));)
        count_owner(detail, row[COLUMN_OWNER]);
    settle_owners(detail, category,
                  wal_is_pinned(detail->wal) ? WL__LOSS_CAUSE__LOSS_CAUSE_READER_BLOCKED
                                             : WL__LOSS_CAUSE__LOSS_CAUSE_SHED);
}

static void stage_record(struct detail *detail, struct process *process, const Wl__Batch *batch,
                         Wl__Category category, const Wl__Spans *spans, size_t i)
{
    int64_t *row = stage_push(detail->stages[category]);

    if (!row)
        return;
    row[COLUMN_START] = spans->start_ns[i];
    row[COLUMN_OWNER] = process->id;
    row[COLUMN_SERIAL] = (int64_t)process->tallies[category].written++;
    row[COLUMN_DURATION] = (int64_t)spans->duration_ns[i];
    kinds[category].fill(detail->dictionary, batch, i, row);
}

static void add_table(struct detail *detail, struct process *process, const Wl__Batch *batch,
                      Wl__Category category, Wl__LossCause cause)
{
    const struct records records = records_of(batch, category);
    struct extent dropped = no_extent;
    struct extent *extent = cause == NO_LOSS ? &detail->extents[category] : &dropped;
    int64_t valid = 0;

    for (size_t i = 0; i < records.count; i++) {
        if (!record_is_valid(&records, i))
            continue;
        valid++;
        extent_cover(extent, records.spans->start_ns[i], (int64_t)records.spans->duration_ns[i]);
        if (cause == NO_LOSS)
            stage_record(detail, process, batch, category, records.spans, i);
    }
    if (cause == NO_LOSS)
        detail->counts->stored[category] += valid;
    else
        add_loss(detail, process->id, cause, category, valid, &dropped);
    add_loss(detail, process->id, WL__LOSS_CAUSE__LOSS_CAUSE_INVALID_TIME, category,
             (int64_t)records.count - valid, &(struct extent){.oldest_ns = batch->time_ns});
}

void detail_add_records(struct detail *detail, struct process *process, const Wl__Batch *batch,
                        Wl__LossCause cause)
{
    for (Wl__Category category = 1; category < CATEGORY_COUNT; category++)
        add_table(detail, process, batch, category, cause);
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
    flush_table(detail, WL__CATEGORY__CATEGORY_NVTX_RANGE);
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

void detail_add_ends(struct detail *detail, const struct process *process, const Wl__Batch *batch)
{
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

static int64_t oldest_waiting(const struct detail *detail)
{
    int64_t oldest_ns = INT64_MAX;

    for (size_t category = 1; category < CATEGORY_COUNT; category++)
        oldest_ns = MIN(oldest_ns, detail->extents[category].oldest_ns);
    return oldest_ns;
}

void detail_flush(struct detail *detail)
{
    for (size_t category = 1; category < CATEGORY_COUNT; category++) {
        struct extent *extent = &detail->extents[category];

        flush_table(detail, category);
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

int64_t detail_oldest(struct detail *detail, int64_t from_ns)
{
    return rings_oldest(detail->sql, detail->rings, CATEGORY_COUNT, from_ns);
}

static void narrow_coverage(struct detail *detail, Wl__Category category, int64_t from_ns)
{
    struct sql *sql = detail->sql;
    const struct ring *ring = &detail->rings[category];
    int64_t oldest_ns = rings_oldest(sql, ring, 1, 0);
    bool lost_its_newest = rings_oldest(sql, ring, 1, from_ns) == INT64_MAX;

    if (oldest_ns == INT64_MAX)
        SQL_RUN(sql, "DELETE FROM coverage_rows WHERE category = ?", sql_int(category));
    else
        SQL_RUN(sql,
                "UPDATE coverage_rows SET oldest_ns = ?, "
                "newest_ns = min(newest_ns, ifnull(? + max_duration_ns, newest_ns)) "
                "WHERE category = ?",
                sql_int(oldest_ns), sql_nonzero(lost_its_newest ? from_ns : 0), sql_int(category));
}

bool detail_evict(struct detail *detail, int64_t from_ns, int64_t before_ns, int64_t rows)
{
    struct stretch stretch =
        rings_measure(detail->sql, detail->rings, CATEGORY_COUNT, from_ns, rows);
    int64_t waiting_ns = oldest_waiting(detail);

    stretch.to_ns = MIN(stretch.to_ns, MIN(before_ns, waiting_ns) - 1);

    bool evicted = ring_remove(detail->sql, &detail->rings[0], stretch) > 0;
    for (Wl__Category category = 1; category < CATEGORY_COUNT; category++) {
        detail->evictions_left = rows + EVICTED_TIES_MAX;
        if (ring_remove(detail->sql, &detail->rings[category], stretch) > 0) {
            narrow_coverage(detail, category, from_ns);
            evicted = true;
        }
        settle_owners(detail, category, NO_LOSS);
    }

    int64_t oldest_ns = detail_oldest(detail, 0);
    dictionary_collect(detail->dictionary, MIN(oldest_ns, waiting_ns));
    return evicted;
}
