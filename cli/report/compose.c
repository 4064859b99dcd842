#include "cli/report/compose.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "cli/report/chosen.h"
#include "common/util.h"

#define NAME_MAX_SIZE 64
#define TABLES_MAX 64
/* From this version, SQLite copies a table expression that is used twice, unless told not to. */
#define SQLITE_MATERIALIZES 3035000

static const struct query {
    const char *name, *text;
} queries[] = {
#include "schema/reports/queries.inc"
};

struct composer {
    const struct options *filters;
    const struct parameter *own, *usual;
    sqlite3_str *sql;
    char tables[TABLES_MAX][NAME_MAX_SIZE]; /* those met so far */
    size_t table_count, written;
    int error;
    struct problem *problem;
};

static bool is_word_part(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

/* The length of the comment, quoted text, word, :parameter or single character at `text`. */
static size_t token_length(const char *text)
{
    size_t length = 1;

    if (text[0] == '-' && text[1] == '-')
        return strcspn(text, "\n");
    if (text[0] == '\'' || text[0] == '"')
        return MIN(strchrnul(text + 1, text[0]) - text + 1, (ptrdiff_t)strlen(text));
    if (is_word_part(text[0]) || text[0] == ':')
        while (is_word_part(text[length]))
            length++;
    return length;
}

static bool token_is(const char *token, const char *word)
{
    return token_length(token) == strlen(word) && strncmp(token, word, strlen(word)) == 0;
}

static const char *skip_blank(const char *text)
{
    while (isspace((unsigned char)*text) || (text[0] == '-' && text[1] == '-'))
        text += token_length(text);
    return text;
}

static const char *query_text(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(queries); i++)
        if (strcmp(name, queries[i].name) == 0)
            return queries[i].text;
    return NULL;
}

static const struct parameter *parameter_find(const struct parameter *list, const char *token)
{
    for (; list && list->name; list++)
        if (token_is(token, list->name))
            return list;
    return NULL;
}

static void write_parameter(struct composer *composer, const char *token)
{
    const struct parameter *parameter =
        parameter_find(composer->own, token + 1) ?: parameter_find(composer->usual, token + 1);

    if (parameter)
        sqlite3_str_appendf(composer->sql, "%lld", (long long)parameter->value);
    else
        composer->error = problem_set(composer->problem, -ENOENT, "%.*s has no value",
                                      (int)token_length(token), token);
}

static void write_text(struct composer *composer, const char *text, const char *indent)
{
    for (const char *token = text; *token; token += token_length(token)) {
        if (*token == ':')
            write_parameter(composer, token);
        else if (*token != '\n')
            sqlite3_str_append(composer->sql, token, (int)token_length(token));
        else if (token[1])
            sqlite3_str_appendf(composer->sql, "\n%s", indent);
    }
}

/* Returns false if the name was met before. */
static bool note_table(struct composer *composer, const char *name)
{
    for (size_t i = 0; i < composer->table_count; i++)
        if (strcmp(name, composer->tables[i]) == 0)
            return false;
    if (composer->table_count == TABLES_MAX) {
        composer->error = problem_set(composer->problem, -E2BIG, "a query has too many tables");
        return false;
    }
    snprintf(composer->tables[composer->table_count++], NAME_MAX_SIZE, "%s", name);
    return true;
}

static void write_tables_of(struct composer *composer, const char *text);

/* NOLINTNEXTLINE(misc-no-recursion): each table is visited once */
static void write_table(struct composer *composer, const char *name)
{
    sqlite3_str *chosen = sqlite3_str_new(NULL);
    bool is_chosen = chosen_write(chosen, name, composer->filters);
    const char *text = is_chosen ? sqlite3_str_value(chosen) : query_text(name);

    if (sqlite3_str_errcode(chosen) != SQLITE_OK) {
        composer->error = problem_set(composer->problem, -ENOMEM, "%s", strerror(ENOMEM));
    } else if (text && note_table(composer, name)) {
        bool say_so = is_chosen && sqlite3_libversion_number() >= SQLITE_MATERIALIZES;

        write_tables_of(composer, text);
        sqlite3_str_appendf(composer->sql, "%s%s AS %s(\n    ",
                            composer->written++ ? ",\n" : "WITH ", name,
                            say_so ? "NOT MATERIALIZED " : "");
        write_text(composer, text, "    ");
        sqlite3_str_appendall(composer->sql, "\n)");
    }
    sqlite3_free(sqlite3_str_finish(chosen));
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void write_tables_of(struct composer *composer, const char *text)
{
    for (const char *token = text; *token; token += token_length(token)) {
        if (token_is(token, "FROM") || token_is(token, "JOIN") || token_is(token, "IN")) {
            const char *table = skip_blank(token + token_length(token));
            char name[NAME_MAX_SIZE];

            snprintf(name, sizeof(name), "%.*s", *table ? (int)token_length(table) : 0, table);
            write_table(composer, name);
        }
    }
}

/* The query's opening comment stays on top, and its own WITH joins that of the other tables. */
static void write_query(struct composer *composer, const char *text)
{
    const char *body = skip_blank(text);

    sqlite3_str_append(composer->sql, text, (int)(body - text));
    write_tables_of(composer, body);
    if (composer->written > 0 && token_is(body, "WITH")) {
        body = skip_blank(body + strlen("WITH"));
        sqlite3_str_appendall(composer->sql, ",\n");
    } else if (composer->written > 0) {
        sqlite3_str_appendall(composer->sql, "\n");
    }
    write_text(composer, body, "");
}

int compose_query(const char *name, const struct options *filters,
                  const struct parameter *parameters, char **sql, struct problem *problem)
{
    const char *text = query_text(name);
    const struct parameter usual[] = {
        {"since", filters->since_ns}, {"until", window_end(filters)},
        {"limit", filters->limit},    {"gpu", filters->one_gpu ? (int64_t)filters->gpu : -1},
        {"now", wall_ns()},           {0},
    };

    *sql = NULL;
    if (!text)
        return problem_set(problem, -ENOENT, "there is no query %s", name);

    struct composer composer = {filters, parameters, usual, .sql = sqlite3_str_new(NULL),
                                .problem = problem};
    write_query(&composer, text);

    char *composed = sqlite3_str_finish(composer.sql);
    if (!composed)
        return problem_set(problem, -ENOMEM, "%s", strerror(ENOMEM));
    if (composer.error < 0)
        sqlite3_free(composed);
    else
        *sql = composed;
    return composer.error;
}
