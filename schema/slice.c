#include "schema/slice.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "schema/slice_plan.h"

/* A transaction ends at whichever comes first. */
#define PIECE_MAX_SIZE MIB
#define PIECE_MAX_SCANNED 20000

#define KEY_MAX_COLUMNS 8
#define SEEN_SLOTS 4096

/* Rows that are looked up may be shared, and when someone else last used one is their business. */
#define LAST_USE_COLUMN "used_ns"
#define FOREVER_NS (INT64_C(1) << 62)

/* A step of the plan at work. Its query gives a row, and in a scan its key and a verdict too. */
struct cursor {
    const struct slice_step *step;
    sqlite3_stmt *query;
    int key_size, columns;
    uint32_t masked; /* a bit for each column that is given as FOREVER_NS */
    struct cursor *targets[SLICE_MAX_COLUMNS];
    int64_t *seen; /* ids lately looked up, plus 1. The file ignores a repeat. */
    sqlite3_str *types, *numbers, *bytes;
};

struct reader {
    sqlite3 *db;
    const struct slice_filter *filter;
    slice_sink *sink;
    void *context;
    struct problem *problem;
    struct cursor *cursors; /* one for each step */
    sqlite3_stmt *note_use;
    size_t gathered;
};

static int fail(struct reader *reader)
{
    return problem_set(reader->problem, -EIO, "cannot read the database: %s",
                       sqlite3_errmsg(reader->db));
}

static int fail_for_memory(struct reader *reader)
{
    return problem_set(reader->problem, -ENOMEM, "out of memory");
}

static void bind_choice(sqlite3_stmt *query, const char *name, int64_t value)
{
    if (value != SLICE_ANY)
        sqlite3_bind_int64(query, sqlite3_bind_parameter_index(query, name), value);
}

static void bind_filter(sqlite3_stmt *query, const struct slice_filter *filter)
{
    bind_choice(query, ":uid", filter->uid);
    bind_choice(query, ":pid", filter->pid);
    bind_choice(query, ":gpu", filter->gpu);
    bind_choice(query, ":since", filter->since_ns < 0 ? 0 : filter->since_ns);
    bind_choice(query, ":until", filter->until_ns < 0 ? 0 : filter->until_ns);
    bind_choice(query, ":most", SLICE_MAX_PROCESSES + 1);
    sqlite3_bind_text(query, sqlite3_bind_parameter_index(query, ":container"), filter->container,
                      -1, SQLITE_STATIC);
    sqlite3_bind_text(query, sqlite3_bind_parameter_index(query, ":job"), filter->job, -1,
                      SQLITE_STATIC);
}

/* Takes a format of SQLite's. */
static int prepare(struct reader *reader, sqlite3_stmt **query, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (!sql)
        return fail_for_memory(reader);

    int status = sqlite3_prepare_v2(reader->db, sql, -1, query, NULL);
    sqlite3_free(sql);
    if (status != SQLITE_OK)
        return fail(reader);
    bind_filter(*query, reader->filter);
    return 0;
}

static int start(struct reader *reader, sqlite3_stmt *query)
{
    int status = sqlite3_step(query);

    return status == SQLITE_ROW || status == SQLITE_DONE ? 0 : fail(reader);
}

static int run(struct reader *reader, const char *sql, int64_t *result)
{
    sqlite3_stmt *query = NULL;
    int error = prepare(reader, &query, "%s", sql);

    if (error == 0)
        error = start(reader, query);
    if (error == 0 && result)
        *result = sqlite3_column_int64(query, 0);
    sqlite3_finalize(query);
    return error;
}

static struct cursor *cursor_of(struct reader *reader, const struct slice_step *step)
{
    return step ? &reader->cursors[step - slice_plan] : NULL;
}

static int find_targets(struct reader *reader, struct cursor *cursor, int extra_columns)
{
    cursor->columns = sqlite3_column_count(cursor->query) - extra_columns;
    if (cursor->columns > SLICE_MAX_COLUMNS)
        return problem_set(reader->problem, -E2BIG, "%s is too wide", cursor->step->table);
    for (int i = 0; i < cursor->columns; i++) {
        const char *name = sqlite3_column_name(cursor->query, i);

        if (!name)
            return fail_for_memory(reader);

        const struct slice_step *target = slice_plan_find_target(name);
        if (target && target->action == SLICE_LOOKUP)
            cursor->targets[i] = cursor_of(reader, target);
        if (cursor->step->action == SLICE_LOOKUP && strcmp(name, LAST_USE_COLUMN) == 0)
            cursor->masked |= 1U << i;
    }
    return 0;
}

static int prepare_lookup(struct reader *reader, struct cursor *cursor)
{
    int error =
        prepare(reader, &cursor->query, "SELECT * FROM %s WHERE rowid = ?", cursor->step->table);

    cursor->seen = calloc(SEEN_SLOTS, sizeof(*cursor->seen));
    if (!cursor->seen)
        return fail_for_memory(reader);
    return error < 0 ? error : find_targets(reader, cursor, 0);
}

static void gather_value(struct reader *reader, struct cursor *cursor, int column)
{
    int type = sqlite3_column_type(cursor->query, column);
    int64_t number = 0;

    if (type == SQLITE_INTEGER) {
        number =
            cursor->masked >> column & 1 ? FOREVER_NS : sqlite3_column_int64(cursor->query, column);
    } else if (type == SQLITE_FLOAT) {
        double real = sqlite3_column_double(cursor->query, column);

        memcpy(&number, &real, sizeof(number));
    } else if (type != SQLITE_NULL) {
        const void *bytes = sqlite3_column_blob(cursor->query, column);

        number = bytes ? sqlite3_column_bytes(cursor->query, column) : 0;
        sqlite3_str_append(cursor->bytes, bytes ? bytes : "", number);
        reader->gathered += number;
    }
    sqlite3_str_appendchar(cursor->types, 1, type);
    sqlite3_str_append(cursor->numbers, (const char *)&number, sizeof(number));
    reader->gathered += 1 + sizeof(number);
}

static int gather_row(struct reader *reader, struct cursor *cursor);

/* In the transaction of the row that refers to it: later, it may have been evicted. */
/* NOLINTNEXTLINE(misc-no-recursion): references go three deep */
static int look_up(struct reader *reader, struct cursor *cursor, int64_t id)
{
    int64_t *slot = &cursor->seen[(uint64_t)id % SEEN_SLOTS];

    if (*slot == id + 1)
        return 0;
    *slot = id + 1;
    sqlite3_bind_int64(cursor->query, 1, id);

    int status = sqlite3_step(cursor->query);
    int error = status == SQLITE_ROW    ? gather_row(reader, cursor)
                : status == SQLITE_DONE ? 0
                                        : fail(reader);
    sqlite3_reset(cursor->query);
    return error;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int gather_row(struct reader *reader, struct cursor *cursor)
{
    int error = 0;

    for (int i = 0; error == 0 && i < cursor->columns; i++) {
        gather_value(reader, cursor, i);
        if (cursor->targets[i] && sqlite3_column_type(cursor->query, i) == SQLITE_INTEGER)
            error = look_up(reader, cursor->targets[i], sqlite3_column_int64(cursor->query, i));
    }
    return error;
}

static int survey_row(struct reader *reader, const struct cursor *cursor)
{
    for (int i = 0; i < cursor->columns; i++)
        sqlite3_bind_value(reader->note_use, i + 1, sqlite3_column_value(cursor->query, i));

    int error = start(reader, reader->note_use);
    sqlite3_reset(reader->note_use);
    return error;
}

static int hand_out_one(struct reader *reader, struct cursor *cursor)
{
    const struct slice_piece piece = {
        .table = cursor->step->table,
        .values = sqlite3_str_length(cursor->types),
        .types = (const uint8_t *)sqlite3_str_value(cursor->types),
        .numbers = (const int64_t *)(void *)sqlite3_str_value(cursor->numbers),
        .size = sqlite3_str_length(cursor->bytes),
        .bytes = (const uint8_t *)sqlite3_str_value(cursor->bytes),
    };
    int error = sqlite3_str_errcode(cursor->types) || sqlite3_str_errcode(cursor->numbers) ||
                        sqlite3_str_errcode(cursor->bytes)
                    ? fail_for_memory(reader)
                    : reader->sink(reader->context, &piece, reader->problem);

    sqlite3_str_reset(cursor->types);
    sqlite3_str_reset(cursor->numbers);
    sqlite3_str_reset(cursor->bytes);
    return error;
}

/* Backwards, so that a row comes after those that it refers to. */
static int hand_out(struct reader *reader, const struct cursor *scanned)
{
    int error = 0;

    for (size_t i = slice_plan_size; error == 0 && i > 0; i--) {
        struct cursor *cursor = &reader->cursors[i - 1];

        if (cursor == scanned || sqlite3_str_length(cursor->types) > 0 ||
            sqlite3_str_errcode(cursor->types))
            error = hand_out_one(reader, cursor);
    }
    reader->gathered = 0;
    return error;
}

static void seek_past(struct cursor *cursor, const int64_t key[KEY_MAX_COLUMNS])
{
    int first = sqlite3_bind_parameter_index(cursor->query, ":k0");

    for (int i = 0; i < cursor->key_size; i++)
        sqlite3_bind_int64(cursor->query, first + i, key[i]);
}

/* One transaction. Returns 1 if there is more to scan, 0 or -errno. */
static int scan_piece(struct reader *reader, struct cursor *cursor)
{
    int64_t key[KEY_MAX_COLUMNS] = {0};
    int status, error = 0;

    for (int scanned = 1; (status = sqlite3_step(cursor->query)) == SQLITE_ROW; scanned++) {
        if (sqlite3_column_int(cursor->query, cursor->columns + cursor->key_size))
            error = cursor->step->action == SLICE_COPY ? gather_row(reader, cursor)
                                                       : survey_row(reader, cursor);
        if (error < 0 || scanned == PIECE_MAX_SCANNED || reader->gathered >= PIECE_MAX_SIZE)
            break;
    }
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        error = fail(reader);
    for (int i = 0; status == SQLITE_ROW && i < cursor->key_size; i++)
        key[i] = sqlite3_column_int64(cursor->query, cursor->columns + i);
    sqlite3_reset(cursor->query);
    seek_past(cursor, key);
    return error < 0 ? error : status == SQLITE_ROW;
}

/* The end is fixed now, so that a scan does not chase the writer. */
static int prepare_scan(struct reader *reader, struct cursor *cursor, const char *key,
                        const char *first)
{
    static const char places[] = ":k0,:k1,:k2,:k3,:k4,:k5,:k6,:k7";
    const struct slice_step *step = cursor->step;
    int64_t before[KEY_MAX_COLUMNS];
    sqlite3_stmt *bounds = NULL;
    int error =
        prepare(reader, &bounds, "SELECT %s - 1, min(%s, (SELECT max(%s) FROM %s))",
                step->from ? step->from : "0", step->to ? step->to : "1 << 62", first, step->table);

    if (error == 0)
        error = start(reader, bounds);
    if (error == 0)
        error =
            prepare(reader, &cursor->query,
                    "SELECT %s, %s, %s FROM %s r WHERE (%s) > (%.*s) AND %s <= %lld ORDER BY %s",
                    step->columns ? step->columns : "*", key, step->sql, step->table, key,
                    cursor->key_size * (int)sizeof(":k0") - 1, places, first,
                    sqlite3_column_int64(bounds, 1), key);
    if (error == 0) {
        for (int i = 0; i < KEY_MAX_COLUMNS; i++)
            before[i] = i == 0 ? sqlite3_column_int64(bounds, 0) : INT64_MAX;
        seek_past(cursor, before);
        error = find_targets(reader, cursor, cursor->key_size + 1);
    }
    sqlite3_finalize(bounds);
    return error;
}

static int open_scan(struct reader *reader, struct cursor *cursor)
{
    sqlite3_stmt *key = NULL;
    int error =
        prepare(reader, &key,
                "WITH k AS (SELECT name, pk FROM pragma_table_info(%Q) WHERE pk ORDER BY pk) "
                "SELECT max(count(*), 1), ifnull(group_concat(name), 'rowid'), "
                "ifnull((SELECT name FROM k WHERE pk = 1), 'rowid') FROM k",
                cursor->step->table);

    if (error == 0)
        error = start(reader, key);
    if (error == 0) {
        cursor->key_size = sqlite3_column_int(key, 0);
        error = prepare_scan(reader, cursor, (const char *)sqlite3_column_text(key, 1),
                             (const char *)sqlite3_column_text(key, 2));
    }
    sqlite3_finalize(key);
    return error;
}

static int scan(struct reader *reader, struct cursor *cursor)
{
    int error = open_scan(reader, cursor);

    for (int more = 1; error == 0 && more;) {
        more = scan_piece(reader, cursor);
        error = more < 0 ? more : hand_out(reader, cursor);
    }
    return error;
}

static int check_chosen(struct reader *reader)
{
    int64_t count = 0;
    int error = run(reader, "SELECT count(*) FROM chosen", &count);

    if (error == 0 && count == 0)
        return problem_set(reader->problem, -ESRCH, "no process matches");
    if (count > SLICE_MAX_PROCESSES)
        return problem_set(reader->problem, -E2BIG,
                           "over %d processes match; narrow it with --job or --since",
                           SLICE_MAX_PROCESSES);
    return error;
}

static int take_step(struct reader *reader, const struct slice_step *step)
{
    if (step->action == SLICE_RUN) {
        int error = run(reader, step->sql, NULL);

        return error < 0 ? error : check_chosen(reader);
    }
    return step->sql ? scan(reader, cursor_of(reader, step)) : 0;
}

static int reader_init(struct reader *reader)
{
    for (size_t i = 0; i < slice_plan_size; i++) {
        reader->cursors[i] = (struct cursor){
            .step = &slice_plan[i],
            .types = sqlite3_str_new(NULL),
            .numbers = sqlite3_str_new(NULL),
            .bytes = sqlite3_str_new(NULL),
        };
    }
    if (sqlite3_exec(reader->db, slice_plan_scratch, NULL, NULL, NULL) != SQLITE_OK)
        return fail(reader);

    int error = prepare(reader, &reader->note_use, "INSERT OR IGNORE INTO used VALUES (?, ?)");
    for (size_t i = 0; error == 0 && i < slice_plan_size; i++) {
        if (slice_plan[i].action == SLICE_LOOKUP)
            error = prepare_lookup(reader, &reader->cursors[i]);
    }
    return error;
}

static void cursor_clear(struct cursor *cursor)
{
    sqlite3_finalize(cursor->query);
    free(cursor->seen);
    sqlite3_free(sqlite3_str_finish(cursor->types));
    sqlite3_free(sqlite3_str_finish(cursor->numbers));
    sqlite3_free(sqlite3_str_finish(cursor->bytes));
}

int slice_read(sqlite3 *db, const struct slice_filter *filter, slice_sink *sink, void *context,
               struct problem *problem)
{
    struct reader reader = {db, filter, sink, context, problem, .cursors = NULL};

    reader.cursors = calloc(slice_plan_size, sizeof(*reader.cursors));
    if (!reader.cursors)
        return fail_for_memory(&reader);

    int error = reader_init(&reader);
    for (size_t i = 0; error == 0 && i < slice_plan_size; i++)
        error = take_step(&reader, &slice_plan[i]);
    for (size_t i = 0; i < slice_plan_size; i++)
        cursor_clear(&reader.cursors[i]);
    sqlite3_finalize(reader.note_use);
    free(reader.cursors);
    return error;
}
