#include "collectord/stage.h"

#include <stdio.h>
#include <stdlib.h>

#include "collectord/sort.h"

#define FIRST_CAPACITY 1024
#define ROWS_PER_ROOM_CHECK 32
#define NAME_MAX_SIZE 64

struct stage {
    struct sql *sql;
    char insert[4 * NAME_MAX_SIZE];
    size_t width;
    uint64_t nullable; /* a bit for each column */

    int64_t *rows;
    size_t count, capacity;

    /* During a flush, and while it has rows left. A key's value is its row's position in `rows`. */
    struct timed *keys;
    const struct timed *next, *end;
    struct wal *wal;
};

struct feed {
    sqlite3_vtab base;
    struct stage *stage;
};

struct cursor {
    sqlite3_vtab_cursor base;
    struct stage *stage;
    const int64_t *row; /* NULL at the end */
};

static int feed_connect(sqlite3 *db, void *context, UNUSED int argc, UNUSED const char *const *argv,
                        sqlite3_vtab **table, UNUSED char **error)
{
    struct stage *stage = context;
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

const int64_t *stage_take_unwritten(struct stage *stage)
{
    return stage->next == stage->end ? NULL : &stage->rows[stage->next++->value];
}

static int cursor_next(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    struct stage *stage = cursor->stage;
    bool checks = stage->wal && (stage->end - stage->next) % ROWS_PER_ROOM_CHECK == 0;

    cursor->row = checks && !wal_has_room(stage->wal) ? NULL : stage_take_unwritten(stage);
    return SQLITE_OK;
}

static int cursor_rewind(sqlite3_vtab_cursor *base, UNUSED int plan, UNUSED const char *plan_text,
                         UNUSED int argc, UNUSED sqlite3_value **argv)
{
    ((struct cursor *)base)->stage = ((struct feed *)base->pVtab)->stage;
    return cursor_next(base);
}

static int cursor_ended(sqlite3_vtab_cursor *base)
{
    return !((struct cursor *)base)->row;
}

static int cursor_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    const struct cursor *cursor = (struct cursor *)base;
    int64_t value = cursor->row[column];

    if (value >= 0 || !(cursor->stage->nullable >> column & 1))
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

static void release_keys(struct stage *stage)
{
    free(stage->keys);
    stage->next = stage->end = stage->keys = NULL;
}

static void release_rows(struct stage *stage)
{
    release_keys(stage);
    free(stage->rows);
    stage->rows = NULL;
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
    return stage->count * stage->width * sizeof(int64_t);
}

static bool sort_rows(struct stage *stage)
{
    release_keys(stage);
    stage->keys = reallocarray(NULL, 2 * stage->count, sizeof(*stage->keys));
    if (!stage->keys)
        return false;
    for (size_t i = 0; i < stage->count; i++)
        stage->keys[i] = (struct timed){stage->rows[i * stage->width], (int64_t)(i * stage->width)};
    stage->next = sort_by_time(stage->keys, stage->count);
    stage->end = stage->next + stage->count;
    return true;
}

void stage_flush(struct stage *stage, struct wal *wal)
{
    if (stage->count == 0) {
        release_rows(stage);
        return;
    }
    stage->wal = wal;
    if (sort_rows(stage))
        sql_run(stage->sql, stage->insert, NULL, 0);
    else
        sql_fail_for_memory(stage->sql);
    if (stage->next == stage->end) {
        release_keys(stage);
        if (stage->count < stage->capacity / 8)
            release_rows(stage);
    }
    stage->count = 0;
}
