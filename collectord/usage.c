#include "collectord/usage.h"

#include <stdlib.h>
#include <sys/param.h>

#include "collectord/busy.h"
#include "collectord/kinds.h"
#include "collectord/map.h"
#include "collectord/notes.h"
#include "collectord/rollup.h"

#define COPY_KIND_COUNT (WL__COPY_KIND__COPY_KIND_H2H + 1)

enum key_column {
    KEY_SECOND,
    KEY_PROCESS,
    KEY_GPU
};

struct second {
    struct map_entry entry;
    struct busy busy;
    bool known;
    size_t size; /* of its memory, at the last flush */
    struct change {
        bool exists;
        int64_t carried_ns, kernels, bytes[COPY_KIND_COUNT];
    } change; /* since the last flush */
};

struct usage {
    struct sql *sql;
    struct dictionary *dictionary;
    struct map seconds;
    size_t size, added_size;
    int64_t read_back_paid_ns; /* monotonic; when the time spent reading back is made up for */

    /* Of the current batch. */
    int64_t process_id;
    int64_t crossings_left;
};

struct usage *usage_new(struct sql *sql, struct dictionary *dictionary)
{
    struct usage *usage = malloc(sizeof(*usage));

    if (usage) {
        *usage = (struct usage){.sql = sql, .dictionary = dictionary};
        map_init(&usage->seconds, sizeof(struct second));
    }
    return usage;
}

static void shrink(struct usage *usage, size_t size)
{
    for (struct second *second; usage->size >= size && (second = map_oldest(&usage->seconds));) {
        usage->size -= second->size;
        busy_clear(&second->busy);
        map_remove(&usage->seconds, second);
    }
}

void usage_forget(struct usage *usage)
{
    shrink(usage, 0);
    map_clear(&usage->seconds);
    usage->added_size = 0;
}

void usage_free(struct usage *usage)
{
    if (usage)
        usage_forget(usage);
    free(usage);
}

static void cover(struct usage *usage, struct second *second, int64_t from_ns, int64_t to_ns)
{
    if (!busy_add(&second->busy, (struct interval){from_ns, MIN(to_ns, NS_PER_S)}))
        sql_fail_for_memory(usage->sql);
    usage->added_size += sizeof(struct interval);
}

static int64_t settle(struct usage *usage, struct second *second)
{
    int64_t growth_ns = busy_settle(&second->busy);

    if (growth_ns < 0)
        sql_fail_for_memory(usage->sql);
    return growth_ns;
}

#define WORK_IN_SECOND(table)                                           \
    "SELECT start_ns - ?1, start_ns - ?1 + duration_ns FROM " table " " \
    "WHERE start_ns BETWEEN ?1 AND ?1 + 999999999 AND +origin IN mine"

/* clang-format off */
static const char intervals_of_second[] =
    "WITH mine AS (SELECT id FROM origins "
    "WHERE used_ns >= ?1 AND process_id = ?2 AND ifnull(gpu, -1) = ?3) "
    WORK_IN_SECOND("kernel_rows") " UNION ALL "
    WORK_IN_SECOND("memcpy_rows") " UNION ALL "
    WORK_IN_SECOND("memset_rows") " UNION ALL "
    WORK_IN_SECOND("graph_launch_rows");
/* clang-format on */

static void read_back(struct usage *usage, struct second *second)
{
    const int64_t *key = second->entry.key.columns;
    int64_t began_ns = monotonic_ns();
    int64_t paid_ns = MAX(usage->read_back_paid_ns, began_ns);

    if (paid_ns - began_ns > READ_BACK_MAX_NS * READ_BACK_SHARE)
        return;

    sqlite3_stmt *query = sql_start(
        usage->sql, intervals_of_second,
        SQL_VALUES(sql_int(key[KEY_SECOND]), sql_int(key[KEY_PROCESS]), sql_int(key[KEY_GPU])));
    for (const int64_t *row; (row = sql_next(usage->sql, query));)
        cover(usage, second, row[0], row[1]);
    usage->read_back_paid_ns = paid_ns + (monotonic_ns() - began_ns) * READ_BACK_SHARE;
}

/* Brings back the intervals that the second's row already counts. */
static void recall(struct usage *usage, struct second *second)
{
    const int64_t *key = second->entry.key.columns;
    const int64_t *row =
        SQL_RUN(usage->sql,
                "SELECT busy_ns, carried_ns FROM gpu_usage_rows "
                "WHERE second_ns = ? AND process_id = ? AND gpu = ?",
                sql_int(key[KEY_SECOND]), sql_int(key[KEY_PROCESS]), sql_int(key[KEY_GPU]));

    if (!row)
        return;
    /* A second that is all busy, or busy only with what was carried into it, needs no detail. */
    bool is_one_interval = row[0] == NS_PER_S || row[0] == row[1];
    cover(usage, second, 0, is_one_interval ? row[0] : row[1]);
    if (!is_one_interval)
        read_back(usage, second);
    settle(usage, second);
}

/* NULL without memory. */
static struct second *find_second(struct usage *usage, int64_t second_ns, int64_t gpu)
{
    struct second *second = map_get(&usage->seconds, MAP_KEY(second_ns, usage->process_id, gpu));

    if (!second) {
        sql_fail_for_memory(usage->sql);
        return NULL;
    }
    if (!second->known)
        recall(usage, second);
    if (!second->change.exists)
        usage->added_size += sizeof(*second);
    second->known = second->change.exists = true;
    return second;
}

static void carry(struct usage *usage, int64_t second_ns, int64_t gpu, int64_t end_ns)
{
    for (; second_ns < end_ns && usage->crossings_left-- > 0; second_ns += NS_PER_S) {
        struct second *second = find_second(usage, second_ns, gpu);
        int64_t carried_ns = MIN(end_ns - second_ns, NS_PER_S);

        if (!second)
            return;
        cover(usage, second, 0, carried_ns);
        second->change.carried_ns = MAX(second->change.carried_ns, carried_ns);
    }
}

static bool holds(const struct second *second, int64_t time_ns, int64_t gpu)
{
    return second && second->entry.key.columns[KEY_GPU] == gpu &&
           (uint64_t)(time_ns - second->entry.key.columns[KEY_SECOND]) < NS_PER_S;
}

static void add_work(struct usage *usage, const Wl__Batch *batch, Wl__Category category)
{
    const struct records records = records_of(batch, category);
    struct second *second = NULL;

    for (size_t i = 0; records.work && i < records.count; i++) {
        if (!record_is_valid(&records, i))
            continue;

        int64_t start_ns = records.spans->start_ns[i];
        int64_t end_ns = start_ns + (int64_t)records.spans->duration_ns[i];
        int64_t gpu =
            dictionary_gpu(usage->dictionary, records.origins->device[records.work->origin[i]]);
        if (!holds(second, start_ns, gpu))
            second = find_second(usage, start_ns - start_ns % NS_PER_S, gpu);
        if (!second)
            return;

        int64_t second_ns = second->entry.key.columns[KEY_SECOND];
        cover(usage, second, start_ns - second_ns, end_ns - second_ns);
        second->change.kernels += category == WL__CATEGORY__CATEGORY_KERNEL;
        if (category == WL__CATEGORY__CATEGORY_MEMCPY && batch->memcpys->kind[i] < COPY_KIND_COUNT)
            rollup_add(&second->change.bytes[batch->memcpys->kind[i]], batch->memcpys->bytes[i]);
        carry(usage, second_ns + NS_PER_S, gpu, end_ns);
    }
}

void usage_add_batch(struct usage *usage, int64_t process_id, const Wl__Batch *batch)
{
    usage->process_id = process_id;
    usage->crossings_left = BATCH_MAX_CROSSINGS;
    for (Wl__Category category = 1; category < CATEGORY_COUNT; category++)
        add_work(usage, batch, category);
    if (usage->crossings_left < 0)
        notes_add_diagnostic(usage->sql, process_id, batch->time_ns,
                             sql_string("gpu_usage lacks some busy time: the records of one batch "
                                        "ran for more than 36 hours in all"));
}

size_t usage_size(const struct usage *usage)
{
    return usage->added_size;
}

static void write_second(struct usage *usage, struct second *second)
{
    const int64_t *key = second->entry.key.columns;
    const int64_t *bytes = second->change.bytes;
    int64_t growth_ns = settle(usage, second);

    SQL_RUN(
        usage->sql,
        "INSERT INTO gpu_usage_rows VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) "
        "ON CONFLICT (second_ns, process_id, gpu) DO UPDATE SET "
        "busy_ns = min(busy_ns + ?4, 1000000000), carried_ns = max(carried_ns, ?5), "
        "kernels = kernels + ?6, h2d_bytes = min(h2d_bytes + ?7, ?12), "
        "d2h_bytes = min(d2h_bytes + ?8, ?12), d2d_bytes = min(d2d_bytes + ?9, ?12), "
        "p2p_bytes = min(p2p_bytes + ?10, ?12), h2h_bytes = min(h2h_bytes + ?11, ?12)",
        sql_int(key[KEY_SECOND]), sql_int(key[KEY_PROCESS]), sql_int(key[KEY_GPU]),
        sql_int(growth_ns), sql_int(second->change.carried_ns), sql_int(second->change.kernels),
        sql_int(bytes[WL__COPY_KIND__COPY_KIND_H2D]), sql_int(bytes[WL__COPY_KIND__COPY_KIND_D2H]),
        sql_int(bytes[WL__COPY_KIND__COPY_KIND_D2D]), sql_int(bytes[WL__COPY_KIND__COPY_KIND_P2P]),
        sql_int(bytes[WL__COPY_KIND__COPY_KIND_H2H]), sql_int(ROLLUP_SUM_MAX));
    second->change = (struct change){0};
    usage->size -= second->size;
    second->size = sizeof(*second) + busy_size(&second->busy);
    usage->size += second->size;
}

void usage_flush(struct usage *usage)
{
    struct second *first = NULL;

    /* The changed ones are the newest. */
    for (struct second *second = map_newest(&usage->seconds); second && second->change.exists;
         second = map_older(second))
        first = second;
    for (struct second *second = first; second; second = map_newer(second))
        write_second(usage, second);
    usage->added_size = 0;
    shrink(usage, USAGE_MEMORY_MAX_SIZE);
}
