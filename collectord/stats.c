#include "collectord/stats.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "collectord/kinds.h"
#include "collectord/map.h"
#include "collectord/rollup.h"
#include "proto/frame.h"

#define MINUTE_NS (60 * NS_PER_S)

enum key_column {
    KEY_MINUTE,
    KEY_PROCESS,
    KEY_GPU,
    KEY_SYMBOL
};

struct total {
    struct map_entry entry;
    int64_t calls, total_ns, min_ns, max_ns;
};

struct stats {
    struct sql *sql;
    struct dictionary *dictionary;
    struct map totals;
    struct total *by_shape[TABLE_MAX_ROWS]; /* where each shape of the batch last counted */
};

struct stats *stats_new(struct sql *sql, struct dictionary *dictionary)
{
    struct stats *stats = calloc(1, sizeof(*stats));

    if (stats) {
        stats->sql = sql;
        stats->dictionary = dictionary;
        map_init(&stats->totals, sizeof(struct total));
    }
    return stats;
}

void stats_free(struct stats *stats)
{
    if (stats)
        map_clear(&stats->totals);
    free(stats);
}

/* NULL without memory. */
static struct total *find_total(struct stats *stats, int64_t process_id, const Wl__Batch *batch,
                                size_t i)
{
    const Wl__Work *work = batch->kernels->work;
    uint64_t shape = batch->kernels->shape[i];
    int64_t start_ns = work->spans->start_ns[i];
    int64_t gpu = dictionary_gpu(stats->dictionary, batch->origins->device[work->origin[i]]);
    struct total *last = stats->by_shape[shape];

    if (last && last->entry.key.columns[KEY_GPU] == gpu &&
        (uint64_t)(start_ns - last->entry.key.columns[KEY_MINUTE]) < MINUTE_NS)
        return last;

    int64_t symbol = dictionary_symbol(stats->dictionary, batch->shapes->name[shape]);
    stats->by_shape[shape] =
        map_get(&stats->totals, MAP_KEY(start_ns - start_ns % MINUTE_NS, process_id, gpu, symbol));
    return stats->by_shape[shape];
}

void stats_add_batch(struct stats *stats, int64_t process_id, const Wl__Batch *batch)
{
    const struct records records = records_of(batch, WL__CATEGORY__CATEGORY_KERNEL);

    memset(stats->by_shape, 0, table_rows(batch->shapes) * sizeof(struct total *));
    for (size_t i = 0; i < records.count; i++) {
        if (!record_is_valid(&records, i))
            continue;

        struct total *total = find_total(stats, process_id, batch, i);
        int64_t duration_ns = (int64_t)records.spans->duration_ns[i];
        if (!total) {
            sql_fail_for_memory(stats->sql);
            return;
        }
        total->min_ns = total->calls++ == 0 ? duration_ns : MIN(total->min_ns, duration_ns);
        total->max_ns = MAX(total->max_ns, duration_ns);
        rollup_add(&total->total_ns, duration_ns);
    }
}

size_t stats_size(const struct stats *stats)
{
    return stats->totals.count * sizeof(struct total);
}

void stats_flush(struct stats *stats)
{
    for (const struct total *total = map_oldest(&stats->totals); total; total = map_newer(total)) {
        const int64_t *key = total->entry.key.columns;

        SQL_RUN(
            stats->sql,
            "INSERT INTO kernel_stat_rows VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) "
            "ON CONFLICT (minute_ns, process_id, gpu, symbol) DO UPDATE SET calls = calls + ?5, "
            "total_ns = min(total_ns + ?6, ?9), min_ns = min(min_ns, ?7), max_ns = max(max_ns, ?8)",
            sql_int(key[KEY_MINUTE]), sql_int(key[KEY_PROCESS]), sql_int(key[KEY_GPU]),
            sql_int(key[KEY_SYMBOL]), sql_int(total->calls), sql_int(total->total_ns),
            sql_int(total->min_ns), sql_int(total->max_ns), sql_int(ROLLUP_SUM_MAX));
    }
    map_clear(&stats->totals);
}
