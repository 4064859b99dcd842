#include "fleet/reports/report.h"

#include <errno.h>
#include <sqlite3.h>
#include <strings.h>

#include "cli/command.h"
#include "fleet/query.h"
#include "fleet/query_views.h"
#include "fleet/reports/compose.h"

#define TABLES_MAX 3
#define NO_WORK "no work on a GPU was shipped"
#define NO_STALL "no job has stalled; --by job gives the state of each"

struct table {
    const char *by;
    const char *parts[PARTS_MAX];
    const char *empty; /* why it has no rows, if work was shipped for the job and window */
    const char *title; /* above it, where a person gets several tables */
    bool usual;
};

static const struct report {
    const char *name;
    const char *summary;
    struct table tables[TABLES_MAX];
} reports[] = {
    {"usage",
     "Which jobs and users used the fleet",
     {
         {"job", {"tenancies", "usage_by_job"}, .empty = NO_WORK},
         {"user", {"tenancies", "usage_by_user"}, .empty = NO_WORK},
     }},
    {"stragglers",
     "Which GPU is slower than its peers, and which rank the others wait for",
     {
         {"gpu",
          {"slow_gpus", "stragglers_by_gpu"},
          .empty = "no GPU was found slower than its peers; --by rank looks for late ranks",
          .title = "GPUs that are slower than their peers"},
         {"rank",
          {"slow_gpus", "late_ranks", "stragglers_by_rank"},
          .empty = "no rank was found to keep its peers waiting in NCCL",
          .title = "Ranks that the others wait for",
          .usual = true},
     }},
    {"stalls",
     "Which rank stopped first, in a job that has stalled",
     {
         {"first", {"rank_states", "job_states", "stalls_by_first"}, .empty = NO_STALL},
         {"rank", {"rank_states", "job_states", "stalls_by_rank"}, .empty = NO_STALL},
         {"job",
          {"rank_states", "job_states", "stalls_by_job"},
          .empty = "no process with work on a GPU has a job's label"},
     }},
};

struct showing {
    const struct options *options;
    struct engine *engine; /* NULL with --show-sql */
    const struct table *tables[TABLES_MAX];
    size_t count, printed;
    bool nothing_shipped;
    struct problem *problem;
};

static const struct report *report_find(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(reports); i++)
        if (strcasecmp(name, reports[i].name) == 0)
            return &reports[i];
    return NULL;
}

static void choose_tables(struct showing *showing, const struct report *report)
{
    const struct options *options = showing->options;

    for (size_t i = 0; i < TABLES_MAX && report->tables[i].by; i++) {
        const struct table *table = &report->tables[i];

        if (options->by ? strcasecmp(options->by, table->by) == 0
                        : i == 0 || (table->usual && options->format == FORMAT_TABLE))
            showing->tables[showing->count++] = table;
    }
}

static void list_choices(const struct report *report, char *text, size_t size)
{
    for (size_t i = 0, used = 0; i < TABLES_MAX && report->tables[i].by && used < size; i++)
        used += snprintf(text + used, size - used, "%s%s", i ? ", " : "", report->tables[i].by);
}

void fleet_reports_describe(FILE *out)
{
    for (size_t i = 0; i < ARRAY_SIZE(reports); i++) {
        char choices[PROBLEM_MAX_SIZE] = "";

        list_choices(&reports[i], choices, sizeof(choices));
        fprintf(out, "  %-13s%s\n%17s--by %s\n", reports[i].name, reports[i].summary, "", choices);
    }
}

int fleet_report_check(const struct options *options, struct problem *problem)
{
    const struct report *report = report_find(options->operands[1]);
    struct showing showing = {.options = options};
    char choices[PROBLEM_MAX_SIZE] = "";

    if (!report)
        return problem_set(problem, -EINVAL, "there is no fleet report '%s'", options->operands[1]);
    choose_tables(&showing, report);
    if (showing.count > 0)
        return 0;
    list_choices(report, choices, sizeof(choices));
    return problem_set(problem, -EINVAL, "report %s takes --by %s; not '%s'", report->name, choices,
                       options->by);
}

/* Composes a statement and makes the views that it reads. The caller frees it, in any case. */
static int prepare(struct showing *showing, const char *const parts[PARTS_MAX], char **sql)
{
    *sql = fleet_compose(parts, showing->options);
    if (!*sql)
        return problem_set(showing->problem, -ENOMEM, "cannot compose the query %s", parts[0]);
    if (!showing->engine)
        return 0;
    return views_create(showing->engine, showing->options, *sql, showing->problem);
}

/* Says each row of a query that has one column of text. Returns how many, or -errno. */
static int tell(struct showing *showing, const char *name)
{
    struct answer *answer = NULL;
    const struct cell *line;
    char *sql;
    int count = 0, result = prepare(showing, (const char *[PARTS_MAX]){name}, &sql);

    if (result == 0)
        result = answer_open(&answer, showing->engine, sql, showing->problem);
    for (; result >= 0 && (result = answer_next(answer, &line, showing->problem)) > 0; count++)
        say("%.*s", (int)line->text.size, line->text.bytes);
    answer_close(answer);
    sqlite3_free(sql);
    return result < 0 ? result : count;
}

static int tell_why_empty(struct showing *showing, const struct table *table)
{
    int told = tell(showing, "nothing_shipped");

    if (told == 0)
        say("%s", table->empty);
    showing->nothing_shipped = told > 0;
    return told < 0 ? told : 0;
}

static int show_rows(struct showing *showing, const struct table *table, const char *sql)
{
    enum format format = showing->options->format;
    char title[PROBLEM_MAX_SIZE];
    struct answer_style style = {format, .with_units = true, .omit_empty = format == FORMAT_TABLE};

    if (showing->count > 1) {
        snprintf(title, sizeof(title), "%s%s", showing->printed ? "\n" : "", table->title);
        style.title = title;
    }

    int64_t rows = answer_print(showing->engine, sql, style, showing->problem);
    if (rows <= 0)
        return rows < 0 ? (int)rows : tell_why_empty(showing, table);
    showing->printed++;
    if (rows == showing->options->limit)
        say("these are the first %lld rows; --limit all gives any others", (long long)rows);
    return 0;
}

static int show_table(struct showing *showing, const struct table *table)
{
    char *sql;
    int error = prepare(showing, table->parts, &sql);

    if (error == 0 && showing->engine)
        error = show_rows(showing, table, sql);
    else if (error == 0)
        printf("%s%s;\n", showing->printed++ ? "\n" : "", sql);
    sqlite3_free(sql);
    return error;
}

int fleet_report_run(const struct options *options, struct problem *problem)
{
    struct showing showing = {.options = options, .problem = problem};
    int result = 0;

    choose_tables(&showing, report_find(options->operands[1]));
    if (!options->show_sql)
        result = engine_open(&showing.engine, (struct engine_limits){0}, problem);
    for (size_t i = 0; result == 0 && i < showing.count && !showing.nothing_shipped; i++)
        result = show_table(&showing, showing.tables[i]);
    if (result == 0 && showing.engine)
        result = tell(&showing, "losses_in_window");
    engine_close(showing.engine);
    return result < 0 ? result : 0;
}
