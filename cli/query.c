#include "cli/query.h"

#include <errno.h>
#include <stdlib.h>

#include "common/util.h"

#define READ_ONLY_MESSAGE "the statement is not a query, and the database is read-only"

/* Refuses what SQLite counts as read-only although it is no query. ATTACH can create a file. */
static int authorize(UNUSED void *context, int action, UNUSED const char *first,
                     UNUSED const char *second, UNUSED const char *database,
                     UNUSED const char *trigger)
{
    bool denied = action == SQLITE_ATTACH || action == SQLITE_DETACH ||
                  action == SQLITE_TRANSACTION || action == SQLITE_SAVEPOINT;

    return denied ? SQLITE_DENY : SQLITE_OK;
}

static int sql_problem(sqlite3 *db, struct problem *problem)
{
    if (sqlite3_errcode(db) == SQLITE_AUTH)
        return problem_set(problem, -EPERM, READ_ONLY_MESSAGE);
    return problem_set(problem, -EINVAL, "the query failed: %s", sqlite3_errmsg(db));
}

/* Whether there is more to it than white space, comments and semicolons. */
static bool holds_statement(sqlite3 *db, const char *sql)
{
    sqlite3_stmt *statement;
    bool holds = sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK || statement;

    sqlite3_finalize(statement);
    return holds;
}

/* The caller finalizes the statement, after a failure too. */
static int query_prepare(sqlite3 *db, const char *sql, sqlite3_stmt **statement,
                         struct problem *problem)
{
    const char *rest;

    sqlite3_set_authorizer(db, authorize, NULL);
    if (sqlite3_prepare_v2(db, sql, -1, statement, &rest) != SQLITE_OK)
        return sql_problem(db, problem);
    if (!*statement)
        return problem_set(problem, -EINVAL, "the query is empty");
    if (!sqlite3_stmt_readonly(*statement) || sqlite3_column_count(*statement) == 0)
        return problem_set(problem, -EPERM, READ_ONLY_MESSAGE);
    if (holds_statement(db, rest))
        return problem_set(problem, -EINVAL, "give one statement at a time");
    return 0;
}

static int output_problem(int error, struct problem *problem)
{
    return problem_set(problem, error, "cannot write the output: %s", strerror(-error));
}

static int query_step_all(sqlite3_stmt *statement, query_row_fn *take, void *context,
                          struct problem *problem)
{
    int result;

    while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
        int error = take(context, statement);

        if (error < 0)
            return output_problem(error, problem);
    }
    return result == SQLITE_DONE ? 0 : sql_problem(sqlite3_db_handle(statement), problem);
}

int query_each(sqlite3 *db, const char *sql, query_row_fn *take, void *context,
               struct problem *problem)
{
    return query_between(db, sql, INT64_MIN, INT64_MAX, take, context, problem);
}

int query_between(sqlite3 *db, const char *sql, int64_t first, int64_t last, query_row_fn *take,
                  void *context, struct problem *problem)
{
    sqlite3_stmt *statement;
    int error = query_prepare(db, sql, &statement, problem);

    if (error == 0) {
        sqlite3_bind_int64(statement, 1, first);
        sqlite3_bind_int64(statement, 2, last);
        error = query_step_all(statement, take, context, problem);
    }
    sqlite3_finalize(statement);
    return error;
}

struct listing_column {
    char *name;
    enum cell_type integer_type;
    enum cell_type real_type;
    char *hex; /* of the last blob */
};

/* A statement's rows on their way to a printer. */
struct listing {
    FILE *out;
    enum format format;
    unsigned flags;
    struct printer *printer;
    int column_count;
    struct listing_column *columns;
    struct text *headings;
    struct cell *cells;
    bool has_rows;
};

static bool ends_with(const char *string, const char *suffix)
{
    size_t length = strlen(string);

    return length >= strlen(suffix) && strcmp(string + length - strlen(suffix), suffix) == 0;
}

static int listing_name_column(struct listing *listing, int i, const char *name, bool with_units)
{
    struct listing_column *column = &listing->columns[i];

    column->name = name ? strdup(name) : NULL;
    if (!column->name)
        return -ENOMEM;
    column->integer_type = CELL_INTEGER;
    column->real_type = with_units && ends_with(name, "share") ? CELL_SHARE : CELL_REAL;
    listing->headings[i] = text_of(column->name);
    if (with_units && ends_with(name, "_ns")) {
        column->integer_type = CELL_DURATION;
        listing->headings[i].size -= strlen("_ns");
    } else if (with_units && ends_with(name, "bytes")) {
        column->integer_type = CELL_BYTES;
    }
    return 0;
}

static int listing_init(struct listing *listing, sqlite3_stmt *statement)
{
    bool with_units = (listing->flags & QUERY_UNITS) && listing->format == FORMAT_TABLE;
    int count = sqlite3_column_count(statement);

    listing->columns = calloc(count, sizeof(*listing->columns));
    listing->headings = calloc(count, sizeof(*listing->headings));
    listing->cells = calloc(count, sizeof(*listing->cells));
    if (!listing->columns || !listing->headings || !listing->cells)
        return -ENOMEM;
    listing->column_count = count;
    for (int i = 0; i < count; i++) {
        if (listing_name_column(listing, i, sqlite3_column_name(statement, i), with_units) < 0)
            return -ENOMEM;
    }
    listing->printer = printer_new(listing->out, listing->format, listing->headings, count);
    return listing->printer ? 0 : -ENOMEM;
}

static void listing_release(struct listing *listing)
{
    for (int i = 0; i < listing->column_count; i++) {
        free(listing->columns[i].name);
        free(listing->columns[i].hex);
    }
    free(listing->columns);
    free(listing->headings);
    free(listing->cells);
}

static struct text column_hex(struct listing_column *column, sqlite3_stmt *row, int i)
{
    const unsigned char *bytes = sqlite3_column_blob(row, i);
    size_t size = sqlite3_column_bytes(row, i);

    free(column->hex);
    column->hex = malloc(2 * size + 1);
    for (size_t at = 0; column->hex && at < size; at++)
        snprintf(column->hex + 2 * at, sizeof("00"), "%02x", bytes[at]);
    return (struct text){column->hex, 2 * size};
}

/* Without memory, a text cell has no bytes. */
static struct cell column_cell(struct listing_column *column, sqlite3_stmt *row, int i)
{
    switch (sqlite3_column_type(row, i)) {
    case SQLITE_INTEGER:
        return (struct cell){column->integer_type, .integer = sqlite3_column_int64(row, i)};
    case SQLITE_FLOAT:
        return (struct cell){column->real_type, .real = sqlite3_column_double(row, i)};
    case SQLITE_TEXT: {
        const char *bytes = (const char *)sqlite3_column_text(row, i);

        return (struct cell){CELL_TEXT, .text = {bytes, sqlite3_column_bytes(row, i)}};
    }
    case SQLITE_BLOB:
        return (struct cell){CELL_TEXT, .text = column_hex(column, row, i)};
    default:
        return (struct cell){.type = CELL_NULL};
    }
}

static int listing_take(void *context, sqlite3_stmt *row)
{
    struct listing *listing = context;

    for (int i = 0; i < listing->column_count; i++) {
        listing->cells[i] = column_cell(&listing->columns[i], row, i);
        if (listing->cells[i].type == CELL_TEXT && !listing->cells[i].text.bytes)
            return -ENOMEM;
    }
    if (!listing->has_rows && (listing->flags & QUERY_SECTION))
        fputc('\n', listing->out);
    listing->has_rows = true;
    return printer_add(listing->printer, listing->cells);
}

static int listing_print(struct listing *listing, sqlite3_stmt *statement, struct problem *problem)
{
    int error = listing_init(listing, statement);

    if (error < 0)
        return output_problem(error, problem);
    error = query_step_all(statement, listing_take, listing, problem);
    if (error < 0 || (!listing->has_rows && (listing->flags & QUERY_SECTION))) {
        printer_close(listing->printer, -ECANCELED);
        return error;
    }
    error = printer_close(listing->printer, 0);
    return error < 0 ? output_problem(error, problem) : 0;
}

int query_print(sqlite3 *db, const char *sql, FILE *out, enum format format, unsigned flags,
                struct problem *problem)
{
    struct listing listing = {.out = out, .format = format, .flags = flags};
    sqlite3_stmt *statement;
    int error = query_prepare(db, sql, &statement, problem);

    if (error == 0)
        error = listing_print(&listing, statement, problem);
    listing_release(&listing);
    sqlite3_finalize(statement);
    return error;
}
