#include "fleet/query.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <sqlite3.h>
#include <stdlib.h>

#include "cli/listing.h"

/* In a schema of its own, so that SHOW TABLES leaves it out. */
#define SCHEMA "warpline"
#define VIEW SCHEMA ".answer"
#define CREATE_VIEW "CREATE OR REPLACE VIEW " VIEW " AS "

/* DuckDB hands over every value as text, which serves for all of its types. */
struct answer {
    struct engine *engine;
    duckdb_result heading; /* has the names and true types, and no rows */
    duckdb_prepared_statement statement;
    duckdb_result rows;
    duckdb_data_chunk chunk;
    idx_t next_row; /* in the chunk */
    size_t column_count;
    struct cell *cells;
};

static int out_of_memory(struct problem *problem)
{
    return problem_set(problem, -ENOMEM, "%s", strerror(ENOMEM));
}

/* Leaves out DuckDB's excerpt of the statement, whose lines are not the user's. */
static int query_failed(const char *message, struct problem *problem)
{
    const char *cause = message ?: "DuckDB gave no reason";
    const char *end = strstr(cause, "\nLINE ") ?: strchr(cause, '\0');

    while (end > cause && isspace((unsigned char)end[-1]))
        end--;
    return problem_set(problem, -EINVAL, "the query failed: %.*s", (int)(end - cause), cause);
}

static int run(struct engine *engine, const char *sql, duckdb_result *result,
               struct problem *problem)
{
    if (duckdb_query(engine_connection(engine), sql, result) == DuckDBSuccess)
        return 0;
    return query_failed(duckdb_result_error(result), problem);
}

/* Only parses. */
static int check_one_statement(struct engine *engine, const char *sql, struct problem *problem)
{
    duckdb_extracted_statements statements = NULL;
    idx_t count = duckdb_extract_statements(engine_connection(engine), sql, &statements);
    const char *message = duckdb_extract_statements_error(statements);
    int error = 0;

    if (message && *message)
        error = query_failed(message, problem);
    else if (count != 1)
        error = problem_set(problem, -EINVAL,
                            count ? "give one statement at a time" : "the query is empty");
    duckdb_destroy_extracted(&statements);
    return error;
}

/* Frees `sql`. Returns -EPERM if it does not parse. */
static int create_view(struct engine *engine, char *sql, struct problem *problem)
{
    duckdb_result result = {0};
    int error;

    if (!sql)
        return out_of_memory(problem);
    if (check_one_statement(engine, sql, problem) < 0)
        error = problem_set(problem, -EPERM,
                            "the statement is not a query, and the fleet's folder is read-only");
    else
        error = run(engine, sql, &result, problem);
    duckdb_destroy_result(&result);
    sqlite3_free(sql);
    return error;
}

/* DESCRIBE, SHOW and SUMMARIZE are queries only in parentheses, where no semicolon may be. */
static int define_view(struct engine *engine, const char *sql, struct problem *problem)
{
    int length = (int)strlen(sql);
    int error = create_view(engine, sqlite3_mprintf(CREATE_VIEW "%s", sql), problem);

    if (error != -EPERM)
        return error;
    while (length > 0 && strchr("; \t\r\n", sql[length - 1]))
        length--;
    return create_view(engine, sqlite3_mprintf(CREATE_VIEW "FROM (%.*s\n)", length, sql), problem);
}

static int start_rows(struct answer *answer, struct engine *engine, struct problem *problem)
{
    const char *sql = "SELECT CAST(COLUMNS(*) AS VARCHAR) FROM " VIEW;

    if (duckdb_prepare(engine_connection(engine), sql, &answer->statement) != DuckDBSuccess)
        return query_failed(duckdb_prepare_error(answer->statement), problem);
    if (duckdb_execute_prepared_streaming(answer->statement, &answer->rows) != DuckDBSuccess)
        return query_failed(duckdb_result_error(&answer->rows), problem);
    if (!duckdb_result_is_streaming(answer->rows))
        return query_failed("DuckDB cannot stream its rows", problem);
    answer->column_count = duckdb_column_count(&answer->heading);
    answer->cells = calloc(answer->column_count, sizeof(*answer->cells));
    return answer->cells ? 0 : out_of_memory(problem);
}

int answer_open(struct answer **answer, struct engine *engine, const char *sql,
                struct problem *problem)
{
    *answer = calloc(1, sizeof(**answer));
    if (!*answer)
        return out_of_memory(problem);
    (*answer)->engine = engine;

    int error = check_one_statement(engine, sql, problem);
    if (error == 0)
        error = engine_query(engine, "CREATE SCHEMA IF NOT EXISTS " SCHEMA, NULL, problem);
    if (error == 0)
        error = define_view(engine, sql, problem);
    if (error == 0)
        error = run(engine, "FROM " VIEW " LIMIT 0", &(*answer)->heading, problem);
    if (error == 0)
        error = start_rows(*answer, engine, problem);
    if (error < 0) {
        answer_close(*answer);
        *answer = NULL;
    }
    return error;
}

void answer_close(struct answer *answer)
{
    if (!answer)
        return;
    duckdb_destroy_data_chunk(&answer->chunk);
    duckdb_destroy_result(&answer->rows);
    duckdb_destroy_prepare(&answer->statement);
    duckdb_destroy_result(&answer->heading);
    free(answer->cells);
    free(answer);
}

/* An integer past 64 bits stays text, so that no digit is lost. */
static struct cell number_cell(struct text text, bool whole)
{
    char digits[64];

    snprintf(digits, sizeof(digits), "%.*s", (int)text.size, text.bytes);
    if (!whole) {
        double real = strtod(digits, NULL);

        return (struct cell){isnan(real) ? CELL_NULL : CELL_REAL, .real = real};
    }
    errno = 0;

    int64_t integer = strtoll(digits, NULL, 10);
    return errno ? (struct cell){CELL_TEXT, .text = text}
                 : (struct cell){CELL_INTEGER, .integer = integer};
}

static struct cell typed_cell(struct text text, duckdb_type type)
{
    switch (type) {
    case DUCKDB_TYPE_BOOLEAN:
        return (struct cell){CELL_INTEGER, .integer = text.bytes[0] == 't'};
    case DUCKDB_TYPE_TINYINT ... DUCKDB_TYPE_UBIGINT:
    case DUCKDB_TYPE_HUGEINT:
    case DUCKDB_TYPE_UHUGEINT:
        return number_cell(text, true);
    case DUCKDB_TYPE_FLOAT:
    case DUCKDB_TYPE_DOUBLE:
    case DUCKDB_TYPE_DECIMAL:
        return number_cell(text, false);
    default:
        return (struct cell){CELL_TEXT, .text = text};
    }
}

static struct cell read_cell(struct answer *answer, size_t column)
{
    duckdb_vector vector = duckdb_data_chunk_get_vector(answer->chunk, column);
    const duckdb_string_t *strings = duckdb_vector_get_data(vector);
    const duckdb_string_t *string = &strings[answer->next_row];

    if (!duckdb_validity_row_is_valid(duckdb_vector_get_validity(vector), answer->next_row))
        return (struct cell){.type = CELL_NULL};

    struct text text = {
        duckdb_string_is_inlined(*string) ? string->value.inlined.inlined
                                          : string->value.pointer.ptr,
        string->value.inlined.length,
    };
    return typed_cell(text, duckdb_column_type(&answer->heading, column));
}

/* When one of its threads fails, a stream may say only "INTERRUPT". A plain run names the cause. */
static int check_end(struct answer *answer, struct problem *problem)
{
    const char *message = duckdb_result_error(&answer->rows);
    int error = message ? query_failed(message, problem) : 0;

    if (message && strstr(message, "INTERRUPT")) {
        duckdb_result again = {0};

        run(answer->engine, "SELECT max(CAST(COLUMNS(*) AS VARCHAR)) FROM " VIEW, &again, problem);
        duckdb_destroy_result(&again);
    }
    return error;
}

int answer_next(struct answer *answer, const struct cell **cells, struct problem *problem)
{
    while (!answer->chunk || answer->next_row == duckdb_data_chunk_get_size(answer->chunk)) {
        duckdb_destroy_data_chunk(&answer->chunk);
        answer->chunk = duckdb_stream_fetch_chunk(answer->rows);
        answer->next_row = 0;
        if (!answer->chunk)
            return check_end(answer, problem);
    }
    for (size_t i = 0; i < answer->column_count; i++)
        answer->cells[i] = read_cell(answer, i);
    answer->next_row++;
    *cells = answer->cells;
    return 1;
}

static struct listing *start_listing(struct answer *answer, struct answer_style style)
{
    char **names = calloc(answer->column_count, sizeof(*names));

    if (!names)
        return NULL;
    for (size_t i = 0; i < answer->column_count; i++)
        names[i] = (char *)duckdb_column_name(&answer->heading, i);
    if (style.title)
        puts(style.title);

    struct listing *listing =
        listing_new(stdout, style.format, style.with_units, names, (int)answer->column_count);
    free(names);
    return listing;
}

static int64_t print_rows(struct answer *answer, struct answer_style style, struct problem *problem)
{
    const struct cell *cells = NULL;
    int64_t count = 0;
    int more = answer_next(answer, &cells, problem);

    if (more < 0 || (more == 0 && style.omit_empty))
        return more;

    struct listing *listing = start_listing(answer, style);
    int written = listing ? 0 : -ENOMEM;

    for (; written == 0 && more > 0; count++) {
        written = listing_add_cells(listing, cells);
        more = answer_next(answer, &cells, problem);
    }
    written = listing_close(listing, more < 0 ? more : written);
    if (more >= 0 && written < 0)
        problem_set(problem, written, "cannot write the output: %s", strerror(-written));
    return written < 0 ? written : count;
}

int64_t answer_print(struct engine *engine, const char *sql, struct answer_style style,
                     struct problem *problem)
{
    struct answer *answer;
    int64_t result = answer_open(&answer, engine, sql, problem);

    if (result == 0)
        result = print_rows(answer, style, problem);
    answer_close(answer);
    return result;
}
