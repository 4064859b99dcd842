#include "collectord/stage.h"

#include <stdio.h>
#include <stdlib.h>

#define FIRST_CAPACITY 1024
#define NAME_MAX_SIZE 64

struct key {
    int64_t start_ns;
    const int64_t *row;
};

struct stage {
    struct sql *sql;
    char insert[4 * NAME_MAX_SIZE];
    size_t width;
    uint64_t nullable; /* a bit for each column */

    int64_t *rows;
    struct key *keys; /* twice the capacity: the sort goes back and forth between the halves */
    size_t count, capacity;
    const struct key *sorted;
};

static size_t run_end(const struct key *keys, size_t at, size_t count)
{
    if (at == count)
        return at;
    for (at++; at < count && keys[at - 1].start_ns <= keys[at].start_ns;)
        at++;
    return at;
}

static void merge(const struct key *from, struct key *to, size_t first, size_t middle, size_t end)
{
    for (size_t left = first, right = middle; first < end; first++) {
        bool take_left =
            right == end || (left < middle && from[left].start_ns <= from[right].start_ns);

        to[first] = from[take_left ? left++ : right++];
    }
}

/* Each batch is nearly in order already, which a merge of runs can use and qsort cannot. */
static const struct key *sort(struct key *keys, struct key *spare, size_t count)
{
    while (run_end(keys, 0, count) < count) {
        struct key *merged = spare;

        for (size_t first = 0; first < count;) {
            size_t middle = run_end(keys, first, count);
            size_t end = run_end(keys, middle, count);

            merge(keys, merged, first, middle, end);
            first = end;
        }
        spare = keys;
        keys = merged;
    }
    return keys;
}

struct feed {
    sqlite3_vtab base;
    const struct stage *stage;
};

struct cursor {
    sqlite3_vtab_cursor base;
    const struct key *key, *end;
    uint64_t nullable;
};

static int feed_connect(sqlite3 *db, void *context, UNUSED int argc, UNUSED const char *const *argv,
                        sqlite3_vtab **table, UNUSED char **error)
{
    const struct stage *stage = context;
    sqlite3_str *builder = sqlite3_str_new(db);

    for (size_t i = 0; i < stage->width; i++)
        sqlite3_str_appendf(builder, "%sc%d", i == 0 ? "CREATE TABLE x(" : ", ", (int)i);
    sqlite3_str_appendall(builder, ")");

    char *declaration = sqlite3_str_finish(builder);
    int status = declaration ? sqlite3_declare_vtab(db, declaration) : SQLITE_NOMEM;
    sqlite3_free(declaration);
    if (status != SQLITE_OK)
        return status;

    struct feed *feed = calloc(1, sizeof(*feed));
    if (!feed)
        return SQLITE_NOMEM;
    feed->stage = stage;
    *table = &feed->base;
    return SQLITE_OK;
}

static int feed_disconnect(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

static int feed_plan(UNUSED sqlite3_vtab *table, UNUSED sqlite3_index_info *plan)
{
    return SQLITE_OK;
}

static int cursor_open(UNUSED sqlite3_vtab *table, sqlite3_vtab_cursor **base)
{
    struct cursor *cursor = calloc(1, sizeof(*cursor));

    *base = (sqlite3_vtab_cursor *)cursor;
    return cursor ? SQLITE_OK : SQLITE_NOMEM;
}

static int cursor_close(sqlite3_vtab_cursor *cursor)
{
    free(cursor);
    return SQLITE_OK;
}

static int cursor_rewind(sqlite3_vtab_cursor *base, UNUSED int plan, UNUSED const char *plan_text,
                         UNUSED int argc, UNUSED sqlite3_value **argv)
{
    const struct stage *stage = ((struct feed *)base->pVtab)->stage;
    struct cursor *cursor = (struct cursor *)base;

    cursor->key = stage->sorted;
    cursor->end = stage->sorted + stage->count;
    cursor->nullable = stage->nullable;
    return SQLITE_OK;
}

static int cursor_next(sqlite3_vtab_cursor *base)
{
    ((struct cursor *)base)->key++;
    return SQLITE_OK;
}

static int cursor_ended(sqlite3_vtab_cursor *base)
{
    return ((struct cursor *)base)->key == ((struct cursor *)base)->end;
}

static int cursor_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    const struct cursor *cursor = (struct cursor *)base;
    int64_t value = cursor->key->row[column];

    if (value >= 0 || !(cursor->nullable >> column & 1))
        sqlite3_result_int64(result, value);
    return SQLITE_OK;
}

static const sqlite3_module feed_module = {
    .xConnect = feed_connect,
    .xDisconnect = feed_disconnect,
    .xBestIndex = feed_plan,
    .xOpen = cursor_open,
    .xClose = cursor_close,
    .xFilter = cursor_rewind,
    .xNext = cursor_next,
    .xEof = cursor_ended,
    .xColumn = cursor_column,
};

static void release_rows(struct stage *stage)
{
    free(stage->rows);
    free(stage->keys);
    stage->rows = NULL;
    stage->keys = NULL;
    stage->capacity = 0;
}

static void stage_free(void *stage)
{
    release_rows(stage);
    free(stage);
}

struct stage *stage_new(struct sql *sql, const char *table)
{
    char feed[NAME_MAX_SIZE];
    const int64_t *layout =
        SQL_RUN(sql, "SELECT count(*), sum((NOT \"notnull\") << cid) FROM pragma_table_info(?)",
                sql_string(table));
    struct stage *stage = layout && layout[0] > 0 ? malloc(sizeof(*stage)) : NULL;

    if (!stage)
        return NULL;
    *stage = (struct stage){.sql = sql, .width = layout[0], .nullable = layout[1]};
    snprintf(feed, sizeof(feed), "staged_%s", table);
    /* OR FAIL spares a statement journal. A failure undoes the whole transaction anyway. */
    snprintf(stage->insert, sizeof(stage->insert), "INSERT OR FAIL INTO %s SELECT * FROM %s", table,
             feed);
    if (sqlite3_create_module_v2(sql_database(sql), feed, &feed_module, stage, stage_free))
        return NULL;
    return stage;
}

static bool grow(struct stage *stage)
{
    size_t capacity = stage->capacity ? 2 * stage->capacity : FIRST_CAPACITY;
    int64_t *rows = reallocarray(stage->rows, capacity, stage->width * sizeof(*rows));

    if (!rows)
        return false;
    stage->rows = rows;

    struct key *keys = reallocarray(stage->keys, 2 * capacity, sizeof(*keys));
    if (!keys)
        return false;
    stage->keys = keys;
    stage->capacity = capacity;
    return true;
}

int64_t *stage_push(struct stage *stage)
{
    if (stage->count == stage->capacity && !grow(stage)) {
        sql_fail_for_memory(stage->sql);
        return NULL;
    }
    return &stage->rows[stage->count++ * stage->width];
}

size_t stage_size(const struct stage *stage)
{
    return stage->count * (stage->width * sizeof(int64_t) + 2 * sizeof(struct key));
}

void stage_flush(struct stage *stage)
{
    for (size_t i = 0; i < stage->count; i++) {
        const int64_t *row = &stage->rows[i * stage->width];

        stage->keys[i] = (struct key){row[0], row};
    }
    if (stage->count > 0) {
        stage->sorted = sort(stage->keys, stage->keys + stage->count, stage->count);
        sql_run(stage->sql, stage->insert, NULL, 0);
    }
    if (stage->count < stage->capacity / 8)
        release_rows(stage);
    stage->count = 0;
}
