/*
 * The page is page.html with one JSON object in it, which its script lays out. Times in the object
 * count from `base_ns`, a string, because a JavaScript number would round nanoseconds since 1970.
 */
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "cli/export/formats.h"
#include "cli/report/caveats.h"
#include "cli/report/report.h"
#include "cli/web/json.h"
#include "cli/web/timeline.h"

#define TABLE_ROWS_MAX 1000
#define FAULT_BANDS 96
#define FAULT_COLUMNS 240
#define DATA_MARK "@DATA@\n"

static const char *const template_lines[] = {
#include "cli/web/page.inc"
};

static const struct report_table processes = {.query = "page_processes", .empty = "no process ran"};
static const struct report_table gpus = {.query = "page_gpus", .empty = "no GPU was seen"};

struct page {
    struct options options;
    struct source *source;
    struct timeline *timeline;
    int64_t base_ns;
    FILE *out;
    size_t caveats;
    struct problem *problem;
};

static void write_key(struct page *page, const char *key)
{
    fprintf(page->out, ",\n\"%s\":", key);
}

static void write_integer(struct page *page, const char *key, int64_t value)
{
    write_key(page, key);
    fprintf(page->out, "%" PRId64, value);
}

static void write_string(struct page *page, const char *key, const char *value)
{
    write_key(page, key);
    json_write_text(page->out, text_of(value));
}

static void write_moment(struct page *page, const char *key, int64_t time_ns)
{
    write_key(page, key);
    fprintf(page->out, "\"%" PRId64 "\"", time_ns);
}

static void write_filters(struct page *page)
{
    const struct options *filters = &page->options;

    if (filters->job)
        write_string(page, "job", filters->job);
    if (filters->pid)
        write_integer(page, "pid", filters->pid);
    if (filters->one_gpu)
        write_integer(page, "gpu", filters->gpu);
    if (filters->since_ns)
        write_moment(page, "since_ns", filters->since_ns);
    if (filters->until_ns)
        write_moment(page, "until_ns", filters->until_ns);
}

static void tell_empty(void *page, const char *line)
{
    write_string(page, "empty", line);
}

static int write_why_empty(struct page *page, bool needs_calls, const char *otherwise)
{
    return caveats_tell_why_empty(page->source, needs_calls, otherwise, tell_empty, page,
                                  page->problem);
}

/* An object with `rows`, and `empty` to say why if it has none. */
static int write_table(struct page *page, const char *key, const struct report_table *table)
{
    struct rows rows = {0};
    int error = report_fetch(page->source, table, &rows, page->problem);

    write_key(page, key);
    fputs("{\"rows\":", page->out);
    if (error == 0)
        json_write_rows(page->out, &rows);
    if (error == 0 && rows.count == 0)
        error = write_why_empty(page, table->needs_calls, table->empty);
    fputc('}', page->out);
    rows_release(&rows);
    return error;
}

static const struct report_table *first_table(const struct report *reports, const char *name)
{
    while (strcmp(reports->name, name) != 0)
        reports++;
    return reports->tables;
}

static int write_tables(struct page *page)
{
    const struct {
        const char *key;
        const struct report_table *table;
    } parts[] = {
        {"processes", &processes},
        {"gpus", &gpus},
        {"findings", first_table(advice_reports, "advise")},
        {"kernels", first_table(timing_reports, "kernels")},
        {"transfers", first_table(resource_reports, "transfers")},
    };
    int error = 0;

    for (size_t i = 0; error == 0 && i < ARRAY_SIZE(parts); i++)
        error = write_table(page, parts[i].key, parts[i].table);
    return error;
}

static int write_query(struct page *page, const char *key, const char *query,
                       const struct parameter *parameters)
{
    struct rows rows = {0};
    int error = source_fetch(page->source, query, parameters, &rows, page->problem);

    write_key(page, key);
    if (error == 0)
        json_write_rows(page->out, &rows);
    rows_release(&rows);
    return error;
}

/* GPU use comes from the events, or from the rollups if there is a `history` beyond them. */
static int write_usage(struct page *page, struct extent history)
{
    struct extent span = timeline_extent(page->timeline);

    if (history.to_ns)
        span = (struct extent){MIN(history.from_ns, page->base_ns), MAX(history.to_ns, span.to_ns)};

    const struct busy *busy = timeline_busy(page->timeline);
    int64_t step_ns = ((span.to_ns - span.from_ns) / BUSY_STEPS / NS_PER_S + 1) * NS_PER_S;
    const struct parameter parameters[] = {
        {"base", page->base_ns}, {"first", span.from_ns},  {"last", span.to_ns},
        {"step", step_ns},       {"limit", BUSY_GPUS_MAX}, {0},
    };
    int error = write_query(page, "samples", "page_samples", parameters);

    write_integer(page, "usage_from_ns", span.from_ns - page->base_ns);
    write_integer(page, "usage_to_ns", span.to_ns - page->base_ns);
    write_integer(page, "usage_step_ns", history.to_ns ? step_ns : busy_step_ns(busy));
    write_string(page, "usage_source", history.to_ns ? "rollups" : "events");
    if (error == 0 && history.to_ns)
        return write_query(page, "usage", "page_usage", parameters);
    write_key(page, "usage");
    busy_write(busy, page->out);
    return error;
}

static int read_history(struct page *page, struct extent *history)
{
    struct rows rows = {0};
    int error = source_fetch(page->source, "page_history", NULL, &rows, page->problem);

    if (error == 0)
        *history =
            (struct extent){rows_integer(&rows, 0, "from_ns"), rows_integer(&rows, 0, "to_ns")};
    rows_release(&rows);
    return error;
}

static int write_times(struct page *page)
{
    struct extent history = {0};
    int error = timeline_read(page->source, &page->options, &page->timeline, page->problem);

    if (error < 0 || (error = read_history(page, &history)) < 0)
        return error;
    page->base_ns = timeline_extent(page->timeline).from_ns ?: history.from_ns;
    write_moment(page, "base_ns", page->base_ns);
    write_key(page, "timeline");
    timeline_write(page->timeline, page->out);
    return write_usage(page, history);
}

static int write_faults(struct page *page)
{
    const struct parameter parameters[] = {
        {"base", page->base_ns}, {"bands", FAULT_BANDS}, {"columns", FAULT_COLUMNS}, {0}};
    int error = write_query(page, "fault_bands", "page_fault_bands", parameters);

    return error < 0 ? error : write_query(page, "fault_cells", "page_fault_cells", parameters);
}

/* The person who exports is told too. */
static void tell_caveat(void *context, const char *line)
{
    struct page *page = context;

    if (page->caveats++)
        fputc(',', page->out);
    json_write_text(page->out, text_of(line));
    caveat_say(NULL, line);
}

static int write_caveats(struct page *page)
{
    write_key(page, "caveats");
    fputc('[', page->out);

    int error = caveats_tell(page->source, tell_caveat, page, page->problem);
    fputc(']', page->out);
    return error < 0 ? error : write_why_empty(page, false, "");
}

static int write_data(struct page *page, FILE *file)
{
    page->out = json_open(file);
    if (!page->out)
        return problem_set(page->problem, -ENOMEM, "%s", strerror(ENOMEM));
    fputs("{\"version\":\"" WARPLINE_VERSION "\"", page->out);
    write_integer(page, "rows_max", TABLE_ROWS_MAX);
    write_filters(page);

    int error = write_times(page);
    if (error == 0)
        error = write_tables(page);
    if (error == 0)
        error = write_faults(page);
    if (error == 0)
        error = write_caveats(page);
    fputs("}\n", page->out);
    fclose(page->out);
    return error;
}

static int cannot_write(const struct page *page)
{
    int error = errno ?: EIO;

    return problem_set(page->problem, -error, "cannot write %s: %s", page->options.export_output,
                       strerror(error));
}

static int write_page(struct page *page, const char *path)
{
    FILE *file = fopen(path, "we");
    int error = 0;

    if (!file)
        return cannot_write(page);
    for (size_t i = 0; error == 0 && i < ARRAY_SIZE(template_lines); i++) {
        if (strcmp(template_lines[i], DATA_MARK) == 0)
            error = write_data(page, file);
        else
            fputs(template_lines[i], file);
    }

    bool failed = ferror(file);
    if ((fclose(file) != 0 || failed) && error == 0)
        return cannot_write(page);
    return error;
}

int export_html(const struct options *options, const char *path, struct problem *problem)
{
    struct page page = {.options = *options, .problem = problem};

    page.options.limit = TABLE_ROWS_MAX;

    int error = source_open(&page.options, &page.source, problem);
    if (error == 0)
        error = write_page(&page, path);
    timeline_free(page.timeline);
    source_close(page.source);
    return error;
}
