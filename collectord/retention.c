#include "collectord/retention.h"

#include <sys/param.h>

#include "collectord/ring.h"
#include "collectord/space.h"
#include "schema/database.h"

#define EXPIRY_PERIOD_NS (60 * NS_PER_S)
#define FIRST_STEP_ROWS 64
#define LAST_STEP_ROWS 256
#define STEP_ROW_SIZE 64 /* what a row of each busy table frees: a kernel and its call */

/* In order: the rings of ACCOUNT_HISTORY, then those of ACCOUNT_NOTES. */
enum history_ring {
    RING_KERNEL_STATS,
    RING_GPU_USAGE,
    RING_GPU_SAMPLES,
    RING_LEVEL_CHANGES,
    RING_DIAGNOSTICS,
    RING_PROCESSES,
    RING_COUNT,
    HISTORY_RINGS = RING_LEVEL_CHANGES
};

static const struct ring rings[RING_COUNT] = {
    RING("kernel_stat_rows", "minute_ns", "", ""),
    RING("gpu_usage_rows", "second_ns", "", ""),
    RING("gpu_sample_rows", "time_ns", "", ""),
    RING("level_change_rows", "time_ns", "", ""),
    RING("diagnostic_rows", "time_ns", "", ""),
    /* The time is NULL while the process runs. */
    RING("process_rows", "max(ended_ns, used_ns)",
         " AND NOT EXISTS (SELECT 1 FROM tally_rows "
         "WHERE process_id = id AND written > evicted + withheld)",
         ""),
};

/* Deletes about `rows` rows of each table. Returns whether it found any. */
typedef bool step_function(struct retention *retention, int64_t rows);

static int64_t future_ns(void)
{
    return wall_ns() + FUTURE_NS;
}

static bool evict_detail(struct retention *retention, int64_t rows)
{
    int64_t from_ns = future_ns();

    if (detail_oldest(retention->detail, from_ns) == INT64_MAX)
        from_ns = 0;
    return detail_evict(retention->detail, from_ns, INT64_MAX, rows);
}

static bool remove_rings(struct retention *retention, enum account account, size_t first,
                         size_t end, struct stretch stretch)
{
    int64_t mark = space_mark(retention->sql);
    int64_t rows = 0;

    for (size_t i = first; i < end; i++)
        rows += ring_remove(retention->sql, &rings[i], stretch);
    space_charge(retention->sql, account, mark);
    return rows > 0;
}

static void collect_symbols(struct retention *retention)
{
    int64_t detail_ns = detail_oldest(retention->detail, 0);
    int64_t stats_ns = rings_oldest(retention->sql, &rings[RING_KERNEL_STATS], 1, 0);
    int64_t mark = space_mark(retention->sql);

    dictionary_collect_symbols(retention->dictionary, MIN(detail_ns, stats_ns));
    space_charge(retention->sql, ACCOUNT_NOTES, mark);
}

/* A process goes once all that it did is older than the history. */
static bool remove_history(struct retention *retention, struct stretch stretch)
{
    bool removed = remove_rings(retention, ACCOUNT_HISTORY, 0, HISTORY_RINGS, stretch);

    if (stretch.from_ns == 0)
        removed |= remove_rings(retention, ACCOUNT_NOTES, RING_PROCESSES, RING_COUNT, stretch);
    collect_symbols(retention);
    return removed;
}

static struct stretch measure(struct retention *retention, size_t count, int64_t rows)
{
    struct sql *sql = retention->sql;
    int64_t from_ns = future_ns();

    if (rings_oldest(sql, rings, MIN(count, RING_PROCESSES), from_ns) != INT64_MAX)
        return rings_measure(sql, rings, MIN(count, RING_PROCESSES), from_ns, rows);
    return rings_measure(sql, rings, count, 0, rows);
}

static bool evict_history(struct retention *retention, int64_t rows)
{
    struct stretch stretch = measure(retention, HISTORY_RINGS, rows);

    return stretch.to_ns != INT64_MAX && remove_history(retention, stretch);
}

/* Processes and symbols stay while anything uses them, so this takes whatever is oldest. */
static bool evict_notes(struct retention *retention, int64_t rows)
{
    int64_t oldest_ns = rings_oldest(retention->sql, rings, RING_COUNT, 0);

    if (detail_evict(retention->detail, 0, oldest_ns, rows)) {
        collect_symbols(retention);
        return true;
    }

    struct stretch stretch = measure(retention, RING_COUNT, rows);
    bool removed = remove_rings(retention, ACCOUNT_NOTES, HISTORY_RINGS, RING_PROCESSES, stretch);
    return remove_history(retention, stretch) || removed;
}

static bool evict_anything(struct retention *retention, int64_t rows)
{
    return evict_detail(retention, rows) || evict_notes(retention, rows);
}

static bool expire_history(struct retention *retention, int64_t rows)
{
    struct stretch stretch = rings_measure(retention->sql, rings, HISTORY_RINGS, 0, rows);
    int64_t expired_ns = wall_ns() - HISTORY_MAX_AGE_NS;

    stretch.to_ns = MIN(stretch.to_ns, expired_ns);
    return remove_history(retention, stretch);
}

static int64_t size_of_history(struct sql *sql)
{
    return space_of(sql, ACCOUNT_HISTORY);
}

static int64_t size_of_notes(struct sql *sql)
{
    return space_of(sql, ACCOUNT_NOTES);
}

/* Takes steps until `size` is within `limit`. Returns false if it had to stop short. */
static bool reduce(struct retention *retention, int64_t (*size)(struct sql *), int64_t limit,
                   step_function *step)
{
    int64_t most = retention->budget->transaction;
    int64_t first = size(retention->sql);
    int64_t rows = FIRST_STEP_ROWS / 2;

    for (int64_t now = first; now > limit; now = size(retention->sql)) {
        if (first - now >= most || !wal_has_room(retention->wal))
            return false;
        rows = MIN(2 * rows, MIN(now - limit, most / 8) / STEP_ROW_SIZE + LAST_STEP_ROWS);
        if (!step(retention, rows))
            break;
    }
    return true;
}

/* Texts are written as they come, so the file keeps room for one transaction of them. */
static int64_t most_in_use(const struct retention *retention)
{
    return retention->budget->database - retention->budget->transaction;
}

void retention_make_room(struct retention *retention)
{
    /* A waiting row takes about half as much again as it will in the file. */
    int64_t incoming = (int64_t)detail_size(retention->detail) * 2 / 3;

    if (retention->budget->capped && !wal_is_pinned(retention->wal))
        reduce(retention, space_in_use, most_in_use(retention) - incoming, evict_detail);
}

static bool expire(struct retention *retention)
{
    if (monotonic_ns() < retention->expire_at_ns)
        return true;
    if (!reduce(retention, space_in_use, 0, expire_history))
        return false;
    retention->expire_at_ns = monotonic_ns() + EXPIRY_PERIOD_NS;
    return true;
}

/* Within the cap the file keeps its free pages, since it will need them again. */
static bool shrink_file(struct retention *retention)
{
    struct sql *sql = retention->sql;
    int64_t size = space_of_file(sql);
    int64_t least = MAX(size - retention->budget->transaction, retention->budget->database);

    for (; size > retention->budget->database && size > space_in_use(sql);
         size = space_of_file(sql)) {
        if (size <= least || !wal_has_room(retention->wal))
            return false;

        sqlite3_stmt *vacuum = sql_start(sql, "PRAGMA incremental_vacuum(16)", NULL, 0);
        while (sql_next(sql, vacuum))
            ;
        if (space_of_file(sql) == size)
            break;
    }
    return true;
}

void retention_enforce(struct retention *retention)
{
    const struct budget *budget = retention->budget;

    retention->unfinished =
        budget->capped &&
        !(expire(retention) && reduce(retention, size_of_history, budget->history, evict_history) &&
          reduce(retention, size_of_notes, budget->notes, evict_notes) &&
          reduce(retention, space_in_use, most_in_use(retention), evict_anything) &&
          shrink_file(retention));
}
