/* `warpline fleet`, whose first operand is a verb: sql, report or ddl. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <strings.h>
#include <sys/stat.h>

#include "cli/query.h"
#include "fleet/commands.h"
#include "fleet/ddl.h"
#include "fleet/query.h"
#include "fleet/query_views.h"
#include "fleet/reports/report.h"

#define SEE_HELP "; see 'warpline help fleet'"

static int run_sql(const struct options *options, struct problem *problem)
{
    struct engine *engine = NULL;
    const char *sql;
    int64_t result = query_of_operand(options->operands[1], &sql, problem);

    if (result == 0)
        result = engine_open(&engine, (struct engine_limits){0}, problem);
    if (result == 0)
        result = views_create(engine, options, sql, problem);
    if (result == 0)
        result =
            answer_print(engine, sql, (struct answer_style){.format = options->format}, problem);
    engine_close(engine);
    return result < 0 ? (int)result : 0;
}

static int run_ddl(const struct options *options, struct problem *problem)
{
    int error = ddl_write_trino(stdout, options->folder);

    return error < 0 ? problem_set(problem, error, "cannot write the output: %s", strerror(-error))
                     : 0;
}

static bool is_for_trino(const struct options *options)
{
    return strcmp(options->engine, "trino") == 0;
}

static int check_no_report_options(const struct options *options, struct problem *problem)
{
    if (options->job || options->since_ns || options->until_ns || options->by || options->show_sql)
        return problem_set(problem, -EINVAL,
                           "only fleet report takes --job, --since, --until, --by and --show-sql");
    return 0;
}

static int check_sql(const struct options *options, struct problem *problem)
{
    if (is_for_trino(options))
        return problem_set(problem, -EINVAL,
                           "fleet sql runs on DuckDB; give Trino the query itself");
    return check_no_report_options(options, problem);
}

static int check_report(const struct options *options, struct problem *problem)
{
    if (is_for_trino(options) && !options->show_sql)
        return problem_set(problem, -EINVAL, "add --show-sql, and give Trino what that prints");
    return fleet_report_check(options, problem);
}

static int check_ddl(const struct options *options, struct problem *problem)
{
    if (!is_for_trino(options))
        return problem_set(problem, -EINVAL, "fleet ddl needs --engine trino");
    return check_no_report_options(options, problem);
}

static const struct verb {
    const char *name;
    const char *operand; /* or NULL */
    const char *summary;
    int (*check)(const struct options *options, struct problem *problem);
    int (*run)(const struct options *options, struct problem *problem);
} verbs[] = {
    {"sql", "QUERY", "Run a read-only SQL query; a QUERY of - is read from standard input",
     check_sql, run_sql},
    {"report", "NAME", "Answer one of the questions below", check_report, fleet_report_run},
    {"ddl", NULL, "With --engine trino, print what makes the same tables there", check_ddl,
     run_ddl},
};

static void describe_verbs(FILE *out)
{
    for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
        fprintf(out, "  %s %-*s%s\n", verbs[i].name, (int)(12 - strlen(verbs[i].name)),
                verbs[i].operand ?: "", verbs[i].summary);
    fputc('\n', out);
    fleet_reports_describe(out);
}

static const struct verb *verb_find(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
        if (strcasecmp(name, verbs[i].name) == 0)
            return &verbs[i];
    return NULL;
}

static int check_usage(const struct verb *verb, const struct options *options,
                       struct problem *problem)
{
    if (!verb)
        return problem_set(problem, -EINVAL, "fleet takes sql, report or ddl, not '%s'",
                           options->operands[0]);
    if (verb->operand && !options->operands[1])
        return problem_set(problem, -EINVAL, "%s is missing", verb->operand);

    const char *extra = options->operands[verb->operand ? 2 : 1];
    if (extra)
        return problem_set(problem, -EINVAL, "unexpected argument '%s'%s", extra,
                           verb->run == run_sql ? " (put QUERY in quotes)" : "");
    if (!options->folder && !options->show_sql)
        return problem_set(problem, -EINVAL, "name the fleet's folder with --from DIR");
    return verb->check(options, problem);
}

/* Makes the folder's path absolute, in `path`. Trino may have a URI, such as s3://bucket. */
static int resolve_folder(struct options *options, char path[PATH_MAX], struct problem *problem)
{
    struct stat status;

    if (options->show_sql || (is_for_trino(options) && strstr(options->folder, "://")))
        return 0;
    if (!realpath(options->folder, path) || stat(path, &status) < 0)
        return problem_set(problem, -errno, "cannot read %s: %s", options->folder, strerror(errno));
    if (!S_ISDIR(status.st_mode))
        return problem_set(problem, -ENOTDIR, "%s is not a folder, as 'warpline ship --to' fills",
                           options->folder);
    options->folder = path;
    return 0;
}

static int fleet_main(const struct options *given)
{
    const struct verb *verb = verb_find(given->operands[0]);
    struct options options = *given;
    struct problem problem;
    char path[PATH_MAX];

    if (check_usage(verb, &options, &problem) < 0 || !verb) {
        say("%s" SEE_HELP, problem.message);
        return EXIT_USAGE;
    }
    /* A reader that has seen enough, such as head, is not a failure. */
    signal(SIGPIPE, SIG_IGN);

    int error = resolve_folder(&options, path, &problem);
    if (error == 0)
        error = verb->run(&options, &problem);
    return error < 0 && error != -EPIPE ? fail(&problem) : EXIT_SUCCESS;
}

const struct command command_fleet = {
    .name = "fleet",
    .summary = "Query what the nodes of a fleet have shipped",
    .options = OPTION_FROM | OPTION_ENGINE | OPTION_FORMAT | OPTION_JOB | OPTION_SINCE |
               OPTION_UNTIL | OPTION_BY | OPTION_LIMIT | OPTION_SHOW_SQL,
    .operands = OPERANDS_SOME,
    .operand_name = "VERB",
    .describe_operands = describe_verbs,
    .main = fleet_main,
};
