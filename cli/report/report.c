#include "cli/report/report.h"

#include <errno.h>
#include <strings.h>

#include "cli/command.h"
#include "cli/report/caveats.h"

#define REASON_SIZE 160

struct showing {
    const struct report *report;
    const struct options *options;
    struct source *source;
    const struct report_table *tables[REPORT_TABLES_MAX];
    size_t count, printed;
};

static bool is_wanted(const struct showing *showing, const struct report_table *table)
{
    const struct options *options = showing->options;

    if (options->by)
        return table->by && strcasecmp(options->by, table->by) == 0;
    return table == showing->report->tables || (table->usual && options->format == FORMAT_TABLE);
}

static void choose_tables(struct showing *showing)
{
    const struct report_table *tables = showing->report->tables;

    for (size_t i = 0; i < REPORT_TABLES_MAX && tables[i].query; i++)
        if (is_wanted(showing, &tables[i]))
            showing->tables[showing->count++] = &tables[i];
}

static int refuse_by(const struct report *report, const char *by)
{
    char choices[PROBLEM_MAX_SIZE] = "";

    for (size_t i = 0; i < REPORT_TABLES_MAX && report->tables[i].by; i++)
        snprintf(strchr(choices, '\0'), sizeof(choices) - strlen(choices), "%s%s", i ? ", " : "",
                 report->tables[i].by);
    if (*choices)
        say("report %s takes --by %s; not '%s'", report->name, choices, by);
    else
        say("report %s has one table, and takes no --by", report->name);
    return EXIT_USAGE;
}

static int choose_query(struct source *source, const struct report_table *table, const char **query,
                        struct problem *problem)
{
    struct rows evicted = {0};
    int error = 0;

    if (table->rollup_query)
        error = source_glance(source, "evicted_in_window", NULL, &evicted, problem);
    *query = evicted.count > 0 ? table->rollup_query : table->query;
    rows_release(&evicted);
    return error;
}

int report_fetch(struct source *source, const struct report_table *table, struct rows *rows,
                 struct problem *problem)
{
    const char *query;
    int error = choose_query(source, table, &query, problem);

    return error < 0 ? error : source_fetch(source, query, NULL, rows, problem);
}

static int show_sql(struct showing *showing, const struct report_table *table,
                    struct problem *problem)
{
    const char *query;
    char *sql = NULL;
    int error = choose_query(showing->source, table, &query, problem);

    if (error == 0)
        error = compose_query(query, showing->options, NULL, &sql, problem);
    if (error == 0)
        printf("%s%s;\n", showing->printed++ ? "\n" : "", sql);
    sqlite3_free(sql);
    return error;
}

static int print_rows(struct showing *showing, const struct report_table *table,
                      const struct rows *rows)
{
    enum format format = showing->options->format;

    if (format != FORMAT_TABLE)
        return rows_print(rows, stdout, format);
    if (rows->count == 0)
        return 0;
    if (showing->count > 1)
        printf("%s%s\n", showing->printed ? "\n" : "", table->title);
    showing->printed++;
    if (showing->report->print_table)
        return showing->report->print_table(table, rows, stdout);
    return rows_print_through(rows, table->last_shown, stdout, format);
}

static int tell_why_empty(const struct showing *showing, const struct report_table *table,
                          struct problem *problem)
{
    bool windowed = showing->options->since_ns || showing->options->until_ns;
    char reason[REASON_SIZE];

    snprintf(reason, sizeof(reason), "%s%s", table->empty, windowed ? " in this window" : "");
    return caveats_tell_why_empty(showing->source, table->needs_calls, reason, caveat_say, NULL,
                                  problem);
}

static int show_rows(struct showing *showing, const struct report_table *table,
                     struct problem *problem)
{
    struct rows rows = {0};
    int error = report_fetch(showing->source, table, &rows, problem);

    if (error == 0 && (error = print_rows(showing, table, &rows)) < 0)
        problem_set(problem, error, "cannot write the output: %s", strerror(-error));
    fflush(stdout);
    /* One reason is enough when the whole report is empty. */
    if (error == 0 && rows.count == 0 && (table == showing->tables[0] || showing->printed > 0))
        error = tell_why_empty(showing, table, problem);
    if (error == 0 && (int64_t)rows.count == showing->options->limit)
        say("these are the first %zu rows; --limit all gives any others", rows.count);
    rows_release(&rows);
    return error;
}

int report_run(const struct report *report, const struct options *options)
{
    struct showing showing = {.report = report, .options = options};
    struct problem problem;

    choose_tables(&showing);
    if (showing.count == 0)
        return refuse_by(report, options->by);

    int error = source_open(options, &showing.source, &problem);
    for (size_t i = 0; error == 0 && i < showing.count; i++)
        error = (options->show_sql ? show_sql : show_rows)(&showing, showing.tables[i], &problem);
    if (error == 0 && !options->show_sql)
        error = caveats_tell(showing.source, caveat_say, NULL, &problem);
    if (error == 0 && options->show_sql && showing.count > 1)
        say("these are %zu queries, and 'warpline sql' runs one: choose it with --by",
            showing.count);
    source_close(showing.source);
    return error < 0 && error != -EPIPE ? fail(&problem) : EXIT_SUCCESS;
}
