#include "cli/report/caveats.h"

#include <errno.h>

#include "cli/command.h"
#include "cli/moment.h"

#define LINE_MAX_SIZE 256

void caveat_say(UNUSED void *context, const char *line)
{
    say("%s", line);
}

static void describe_loss(sqlite3_str *line, const struct rows *losses, size_t row)
{
    const char *category = rows_text(losses, row, "category");
    long long records = rows_integer(losses, row, "records");

    if (records > 0)
        sqlite3_str_appendf(line, "%s%lld", rows_integer(losses, row, "uncounted") ? "over " : "",
                            records);
    else
        sqlite3_str_appendall(line, "an unknown number of");
    sqlite3_str_appendf(line, " %s%srecord%s (%s)", category ?: "", category ? " " : "",
                        records == 1 ? "" : "s", rows_text(losses, row, "cause"));
}

static int tell_losses(const struct rows *losses, caveat_fn *tell, void *context,
                       struct problem *problem)
{
    sqlite3_str *line = sqlite3_str_new(NULL);

    for (size_t row = 0; row < losses->count; row++) {
        sqlite3_str_appendall(line, row == 0 ? "this window has losses: " : "; ");
        describe_loss(line, losses, row);
    }

    char *text = sqlite3_str_finish(line);
    if (!text)
        return problem_set(problem, -ENOMEM, "%s", strerror(ENOMEM));
    tell(context, text);
    sqlite3_free(text);
    return 0;
}

static void tell_evicted(const struct rows *evicted, caveat_fn *tell, void *context)
{
    int64_t from_ns = rows_integer(evicted, 0, "detail_from_at_ns");
    char moment[NUMBER_TEXT_SIZE], line[LINE_MAX_SIZE];

    moment_format(moment, from_ns);
    snprintf(line, sizeof(line), "this window reaches past the detail: only rollups are kept%s%s",
             from_ns ? " from before " : "", from_ns ? moment : "");
    tell(context, line);
}

int caveats_tell(struct source *source, caveat_fn *tell, void *context, struct problem *problem)
{
    struct rows losses = {0}, evicted = {0};
    int error = source_glance(source, "losses_in_window", NULL, &losses, problem);

    if (error == 0 && losses.count > 0)
        error = tell_losses(&losses, tell, context, problem);
    if (error == 0)
        error = source_glance(source, "evicted_in_window", NULL, &evicted, problem);
    if (error == 0 && evicted.count > 0)
        tell_evicted(&evicted, tell, context);
    rows_release(&losses);
    rows_release(&evicted);
    return error;
}

int caveats_tell_why_empty(struct source *source, bool needs_calls, const char *otherwise,
                           caveat_fn *tell, void *context, struct problem *problem)
{
    const struct parameter level[] = {{"level", needs_calls ? 2 : 1}, {0}};
    struct rows why = {0};
    int error = source_glance(source, "why_empty", level, &why, problem);

    if (error == 0)
        tell(context, rows_text(&why, 0, "reason") ?: otherwise);
    rows_release(&why);
    return error;
}
