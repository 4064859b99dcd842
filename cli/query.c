#include "cli/query.h"

#include <errno.h>
#include <stdlib.h>

#include "cli/listing.h"
#include "common/util.h"

#define QUERY_MAX_MIB 1
#define QUERY_MAX_SIZE (QUERY_MAX_MIB * MIB)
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

static int take_row(void *rows, sqlite3_stmt *row)
{
    return rows_add(rows, row);
}

int query_rows(sqlite3 *db, const char *sql, struct rows *rows, struct problem *problem)
{
    sqlite3_stmt *statement;
    int error = query_prepare(db, sql, &statement, problem);

    if (error == 0 && (error = rows_name_columns(rows, statement)) < 0)
        output_problem(error, problem);
    if (error == 0)
        error = query_step_all(statement, take_row, rows, problem);
    sqlite3_finalize(statement);
    return error;
}

/* A statement's rows on their way to a listing. */
struct stream {
    struct listing *listing;
    sqlite3_value **values;
};

static int stream_row(void *context, sqlite3_stmt *row)
{
    struct stream *stream = context;

    for (int i = 0; i < sqlite3_column_count(row); i++)
        stream->values[i] = sqlite3_column_value(row, i);
    return listing_add(stream->listing, stream->values);
}

static int stream_rows(sqlite3_stmt *statement, const struct rows *heading, FILE *out,
                       enum format format, struct problem *problem)
{
    struct stream stream = {
        .listing = listing_new(out, format, false, heading->names, heading->column_count),
        .values = calloc(heading->column_count, sizeof(void *)),
    };
    int error = stream.listing && stream.values
                    ? query_step_all(statement, stream_row, &stream, problem)
                    : output_problem(-ENOMEM, problem);
    int closed = listing_close(stream.listing, error);

    free(stream.values);
    return error == 0 && closed < 0 ? output_problem(closed, problem) : error;
}

int query_print(sqlite3 *db, const char *sql, FILE *out, enum format format,
                struct problem *problem)
{
    struct rows heading = {0};
    sqlite3_stmt *statement;
    int error = query_prepare(db, sql, &statement, problem);

    if (error == 0 && (error = rows_name_columns(&heading, statement)) < 0)
        output_problem(error, problem);
    if (error == 0)
        error = stream_rows(statement, &heading, out, format, problem);
    rows_release(&heading);
    sqlite3_finalize(statement);
    return error;
}

/* `sql` has room for QUERY_MAX_SIZE + 1 bytes. */
static int read_query(char *sql, struct problem *problem)
{
    size_t size = fread(sql, 1, QUERY_MAX_SIZE + 1, stdin);

    if (ferror(stdin))
        return problem_set(problem, -EIO, "cannot read the query: %s", strerror(errno));
    if (size > QUERY_MAX_SIZE)
        return problem_set(problem, -E2BIG, "the query is longer than %d MiB", QUERY_MAX_MIB);
    if (memchr(sql, '\0', size))
        return problem_set(problem, -EINVAL, "the query holds a NUL byte; it must be UTF-8 text");
    sql[size] = '\0';
    return 0;
}

int query_of_operand(const char *operand, const char **sql, struct problem *problem)
{
    static char from_input[QUERY_MAX_SIZE + 1];
    bool piped = strcmp(operand, "-") == 0;

    *sql = piped ? from_input : operand;
    return piped ? read_query(from_input, problem) : 0;
}
