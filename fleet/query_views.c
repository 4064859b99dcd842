#include "fleet/query_views.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdlib.h>

#include "fleet/tables.h"

#define DATE_PREFIX "date="

/* glob gives its callback no context. */
static struct problem unlisted;

struct file_list {
    sqlite3_str *literals; /* joined by commas */
    struct dates dates;
    struct problem *problem;
};

static void date_format(char text[DATE_TEXT_SIZE], int64_t ns)
{
    time_t seconds = ns / NS_PER_S;
    struct tm parts;

    strftime(text, DATE_TEXT_SIZE, "%F", gmtime_r(&seconds, &parts));
}

struct dates dates_of_window(const struct options *options)
{
    struct dates dates;

    date_format(dates.first, options->since_ns);
    date_format(dates.last, options->until_ns ?: INT64_MAX);
    return dates;
}

/* Writes a path so that, as a pattern, it matches only itself. */
static void append_pattern(sqlite3_str *out, const char *path, bool in_sql)
{
    for (; *path; path++) {
        if (strchr("*?[", *path))
            sqlite3_str_appendf(out, "[%c]", *path);
        else
            sqlite3_str_appendchar(out, in_sql && *path == '\'' ? 2 : 1, *path);
    }
}

static int note_unlisted(const char *path, int error)
{
    if (error == ENOENT || error == ENOTDIR)
        return 0;
    return problem_set(&unlisted, -error, "cannot list %s: %s", path, strerror(error));
}

/* The caller frees `found`, after a failure too. */
static int find(const char *folder, const char *under, const char *pattern, glob_t *found,
                struct problem *problem)
{
    sqlite3_str *whole = sqlite3_str_new(NULL);

    append_pattern(whole, folder, false);
    sqlite3_str_appendf(whole, "/%s/%s", under, pattern);

    char *text = sqlite3_str_finish(whole);
    int result = text ? glob(text, GLOB_NOESCAPE, note_unlisted, found) : GLOB_NOSPACE;

    sqlite3_free(text);
    if (result == GLOB_ABORTED)
        return problem_set(problem, -EIO, "%s", unlisted.message);
    return result == GLOB_NOSPACE ? problem_set(problem, -ENOMEM, "%s", strerror(ENOMEM)) : 0;
}

static int list_date(struct file_list *list, const char *folder)
{
    const char *date = strrchr(folder, '/') + strlen("/" DATE_PREFIX);
    glob_t files = {0};

    if (strcmp(date, list->dates.first) < 0 || strcmp(date, list->dates.last) > 0)
        return 0;

    int error = find(folder, "host=*", "*.parquet", &files, list->problem);
    for (size_t i = 0; error == 0 && i < files.gl_pathc; i++) {
        sqlite3_str_appendall(list->literals, sqlite3_str_length(list->literals) ? ", '" : "'");
        append_pattern(list->literals, files.gl_pathv[i], true);
        sqlite3_str_appendall(list->literals, "'");
    }
    globfree(&files);
    return error;
}

static int list_table(struct file_list *list, const char *folder, const struct fleet_table *table)
{
    glob_t dates = {0};
    int error = find(folder, table->name, DATE_PREFIX "[0-9]*", &dates, list->problem);

    if (table->dating != DATED_BY_TIME)
        list->dates.first[0] = '\0';
    for (size_t i = 0; error == 0 && i < dates.gl_pathc; i++)
        error = list_date(list, dates.gl_pathv[i]);
    globfree(&dates);
    return error;
}

/*
 * Versions of DuckDB differ on decoding a partition's name, so `host` comes from the files. A
 * condition on `date` still prunes, as one on the file's name.
 */
static void write_view(sqlite3_str *sql, const struct fleet_table *table, const char *files)
{
    sqlite3_str_appendf(sql, "CREATE OR REPLACE VIEW \"%w\" AS SELECT ", table->name);
    for (const struct fleet_column *column = table->columns; column->name; column++) {
        if (!files)
            sqlite3_str_appendf(sql, "NULL::%s AS ", fleet_type_name(column->type));
        sqlite3_str_appendf(sql, "\"%w\", ", column->name);
    }
    if (files)
        sqlite3_str_appendf(sql,
                            "right(split_part(filename, '/', -3), 10)::DATE AS date, host "
                            "FROM read_parquet([%s], filename = true, hive_partitioning = false)",
                            files);
    else
        sqlite3_str_appendall(sql, "NULL::DATE AS date, NULL::VARCHAR AS host WHERE false");
}

static int create_view(struct engine *engine, const struct options *options,
                       const struct fleet_table *table, struct problem *problem)
{
    struct file_list list = {sqlite3_str_new(NULL), dates_of_window(options), problem};
    sqlite3_str *sql = sqlite3_str_new(NULL);
    int error = list_table(&list, options->folder, table);

    write_view(sql, table, sqlite3_str_value(list.literals));
    if (error == 0 && (sqlite3_str_errcode(list.literals) || sqlite3_str_errcode(sql)))
        error = problem_set(problem, -ENOMEM, "%s has too many files to list", table->name);
    if (error == 0)
        error = engine_query(engine, sqlite3_str_value(sql), NULL, problem);
    sqlite3_free(sqlite3_str_finish(list.literals));
    sqlite3_free(sqlite3_str_finish(sql));
    return error;
}

static bool is_word_part(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

static bool names_table(const char *sql, const struct fleet_table *table)
{
    for (const char *at = sql; (at = strcasestr(at, table->name)); at++)
        if ((at == sql || !is_word_part(at[-1])) && !is_word_part(at[strlen(table->name)]))
            return true;
    return false;
}

int views_create(struct engine *engine, const struct options *options, const char *sql,
                 struct problem *problem)
{
    bool names_any = false;
    int error = 0;

    for (size_t i = 0; i < fleet_table_count; i++)
        names_any |= names_table(sql, &fleet_tables[i]);
    for (size_t i = 0; error == 0 && i < fleet_table_count; i++)
        if (!names_any || names_table(sql, &fleet_tables[i]))
            error = create_view(engine, options, &fleet_tables[i], problem);
    return error;
}
