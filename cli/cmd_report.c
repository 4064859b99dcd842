#include <signal.h>
#include <strings.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/report/report.h"

static const struct report *const families[] = {timing_reports, resource_reports, advice_reports,
                                                diff_reports};

static const struct report *report_find(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(families); i++)
        for (const struct report *report = families[i]; report->name; report++)
            if (strcasecmp(name, report->name) == 0)
                return report;
    return NULL;
}

static void describe_report(FILE *out, const struct report *report)
{
    size_t count = 0;

    fprintf(out, "  %-11s%s\n", report->name, report->summary);
    for (; count < REPORT_TABLES_MAX && report->tables[count].by; count++)
        fprintf(out, "%s%s", count ? ", " : "               --by ", report->tables[count].by);
    if (count > 0)
        fputc('\n', out);
}

static void describe_reports(FILE *out)
{
    for (size_t i = 0; i < ARRAY_SIZE(families); i++)
        for (const struct report *report = families[i]; report->name; report++)
            describe_report(out, report);
}

static int report_main(const struct options *options)
{
    const struct report *report = report_find(options->operands[0]);
    const char *extra = options->operands[1];

    /* A reader that has seen enough, such as head, is not a failure. */
    signal(SIGPIPE, SIG_IGN);
    if (!report)
        say("there is no report '%s'; see 'warpline help report'", options->operands[0]);
    else if (report->main)
        return report->main(options);
    else if (extra && access(extra, F_OK) == 0)
        say("name the database with --db %s", extra);
    else if (extra)
        say("unexpected argument '%s'; see 'warpline help report'", extra);
    else if (options->fails_over)
        say("only report diff takes --fail-over");
    else
        return report_run(report, options);
    return EXIT_USAGE;
}

const struct command command_report = {
    .name = "report",
    .summary = "Answer a common question about a trace",
    .options = OPTION_FILTERS | OPTION_DB | OPTION_FORMAT | OPTION_BY | OPTION_LIMIT |
               OPTION_SHOW_SQL | OPTION_FAIL_OVER,
    .operands = OPERANDS_SOME,
    .operand_name = "NAME",
    .describe_operands = describe_reports,
    .main = report_main,
};
