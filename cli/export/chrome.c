/*
 * Chrome trace JSON: which processes go to which file. One pass over the rows feeds several files,
 * and the files of ranks get their names only when all are whole.
 */
#include <errno.h>
#include <sys/param.h>

#include "cli/command.h"
#include "cli/export/chrome_file.h"
#include "cli/export/feed.h"
#include "cli/export/formats.h"
#include "cli/output_file.h"
#include "cli/partial_file.h"

#define FILES_PER_PASS 64
/* Times count from midnight UTC, so that files which were exported apart line up. */
#define BASE_UNIT_NS (NS_PER_S * 24 * 60 * 60)

/* A viewer ties an arrow to what it has read already, so calls come before work. */
static const char *const event_queries[] = {
    "chrome_ranges", "chrome_calls",   "chrome_kernels", "chrome_transfers",
    "chrome_graphs", "chrome_unified", "chrome_memory",  "chrome_losses",
};

struct output {
    size_t first, count; /* its rows in `processes` */
    int64_t rank;        /* or -1 */
    char *name;          /* from sqlite3_mprintf */
    const char *path;    /* where it is written */
    struct partial_file partial;
    struct chrome_file *file; /* during its pass */
};

struct chrome {
    struct feed *feed;
    const char *path; /* of the one file; NULL for one a rank */
    struct rows processes, gpus;
    struct output *outputs;
    size_t output_count;
};

/* A process in the files of one pass. */
struct member {
    struct chrome_process process;
    const struct output *output;
};

struct pass {
    struct chrome *chrome;
    struct output *outputs;
    size_t output_count;
    struct member *members; /* in the order of their ids */
    size_t member_count;
};

static int no_memory(struct chrome *chrome)
{
    return problem_set(chrome->feed->problem, -ENOMEM, "%s", strerror(ENOMEM));
}

static int64_t rank_in(const struct chrome *chrome, size_t row, const char *column)
{
    sqlite3_value *rank = rows_value(&chrome->processes, row, column);

    return sqlite3_value_type(rank) == SQLITE_NULL ? -1 : sqlite3_value_int64(rank);
}

static bool is_alive(const struct chrome *chrome, size_t row)
{
    return row < chrome->processes.count && rows_integer(&chrome->processes, row, "alive");
}

static int plan_one_file(struct chrome *chrome)
{
    struct output *output = &chrome->outputs[chrome->output_count++];

    output->count = chrome->processes.count;
    output->rank = rank_in(chrome, 0, "rank");
    for (size_t row = 1; is_alive(chrome, row); row++)
        if (rank_in(chrome, row, "rank") != output->rank)
            output->rank = -1;
    output->path = chrome->path;
    output->name = sqlite3_mprintf("%s", chrome->feed->options->export_output);
    return output->name ? 0 : no_memory(chrome);
}

static char *name_for_rank(const char *pattern, int64_t rank)
{
    sqlite3_str *name = sqlite3_str_new(NULL);

    for (const char *mark; (mark = strstr(pattern, RANK_MARK)); pattern = mark + strlen(RANK_MARK))
        sqlite3_str_appendf(name, "%.*s%lld", (int)(mark - pattern), pattern, (long long)rank);
    sqlite3_str_appendall(name, pattern);
    return sqlite3_str_finish(name);
}

static int add_rank(struct chrome *chrome, size_t row, int64_t rank)
{
    struct output *output = &chrome->outputs[chrome->output_count++];
    struct problem *problem = chrome->feed->problem;

    output->first = row;
    output->rank = rank;
    output->path = output->partial.path;
    output->name = name_for_rank(chrome->feed->options->export_output, rank);
    if (!output->name)
        return no_memory(chrome);
    return output_file_check(output->name, problem)
               ?: partial_file_create(&output->partial, output->name, problem);
}

/* A rank means something only within one job. */
static int check_job(struct chrome *chrome, size_t row)
{
    const char *first = rows_text(&chrome->processes, 0, "job") ?: "";
    const char *job = rows_text(&chrome->processes, row, "job") ?: "";

    if (strcmp(first, job) == 0)
        return 0;
    return problem_set(
        chrome->feed->problem, -EINVAL,
        "the ranks are of several jobs, such as '%s' and '%s'; choose one with --job", first, job);
}

static int plan_ranks(struct chrome *chrome)
{
    int64_t rank, previous = -1;

    for (size_t row = 0; is_alive(chrome, row) && (rank = rank_in(chrome, row, "file_rank")) >= 0;
         row++) {
        int error = check_job(chrome, row);

        if (error == 0 && rank != previous)
            error = add_rank(chrome, row, rank);
        if (error < 0)
            return error;
        chrome->outputs[chrome->output_count - 1].count++;
        previous = rank;
    }
    if (chrome->output_count == 0)
        return problem_set(chrome->feed->problem, -ESRCH, "no chosen process ran in this window");
    return 0;
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left, *b = right;

    return (a->process.id > b->process.id) - (a->process.id < b->process.id);
}

static int open_output(struct pass *pass, struct output *output)
{
    const struct rows *processes = &pass->chrome->processes;
    struct feed *feed = pass->chrome->feed;
    struct chrome_heading heading = {feed->base_ns, feed->calls_from_ns, INT64_MAX, output->rank,
                                     &pass->chrome->gpus};

    for (size_t row = output->first; row < output->first + output->count; row++)
        heading.least_pid = MIN(heading.least_pid, rows_integer(processes, row, "shown_pid"));

    int error = chrome_file_open(output->path, export_has_suffix(output->name, ".gz"), &heading,
                                 &output->file);
    if (error < 0)
        return feed_cannot_write(feed, output->name, error);
    for (size_t i = 0, row = output->first; i < output->count; i++, row++)
        pass->members[pass->member_count++] = (struct member){
            .process = {.id = rows_integer(processes, row, "process_id"),
                        .pid = rows_integer(processes, row, "shown_pid"),
                        .title = rows_text(processes, row, "title") ?: "",
                        .place = rows_text(processes, row, "place") ?: "",
                        .ordinal = (int64_t)i,
                        .file = output->file},
            .output = output,
        };
    return 0;
}

static int take_event(void *context, sqlite3_stmt *row)
{
    const struct pass *pass = context;
    const struct member wanted = {.process.id = sqlite3_column_int64(row, CHROME_PROCESS)};
    struct member *member =
        bsearch(&wanted, pass->members, pass->member_count, sizeof(wanted), compare_members);
    int error = member ? chrome_file_add(&member->process, row) : 0;

    return error < 0 ? feed_cannot_write(pass->chrome->feed, member->output->name, error) : 0;
}

static void note_caveat(void *context, const char *line)
{
    const struct pass *pass = context;
    const struct feed *feed = pass->chrome->feed;

    for (size_t i = 0; i < pass->output_count; i++)
        chrome_file_note(pass->outputs[i].file, MAX(feed->first_ns, feed->base_ns), line);
}

static int fill_outputs(struct pass *pass)
{
    struct feed *feed = pass->chrome->feed;
    int error = 0;

    for (size_t i = 0; error == 0 && i < pass->output_count; i++)
        error = open_output(pass, &pass->outputs[i]);
    qsort(pass->members, pass->member_count, sizeof(*pass->members), compare_members);
    for (size_t i = 0; error == 0 && i < ARRAY_SIZE(event_queries); i++)
        error = feed_each(feed, event_queries[i], take_event, pass);
    return error < 0 ? error : caveats_tell(feed->source, note_caveat, pass, feed->problem);
}

static int write_pass(struct chrome *chrome, size_t first)
{
    struct pass pass = {chrome, chrome->outputs + first,
                        MIN(chrome->output_count - first, FILES_PER_PASS),
                        .members = calloc(chrome->processes.count, sizeof(struct member))};
    int error = pass.members ? fill_outputs(&pass) : no_memory(chrome);

    for (size_t i = 0; i < pass.output_count; i++) {
        int closed = chrome_file_close(pass.outputs[i].file);

        if (error == 0 && closed < 0)
            error = feed_cannot_write(chrome->feed, pass.outputs[i].name, closed);
    }
    for (size_t i = 0; i < pass.member_count; i++)
        free(pass.members[i].process.groups);
    free(pass.members);
    return error;
}

static void tell_ranks(const struct chrome *chrome)
{
    const struct output *last = &chrome->outputs[chrome->output_count - 1];
    size_t left_out = 0;

    while (is_alive(chrome, last->first + last->count + left_out))
        left_out++;
    if (left_out > 0)
        say("left out %zu process%s with no rank", left_out, left_out == 1 ? "" : "es");
    if (rank_in(chrome, 0, "rank") < 0)
        say("no process has a rank, so they are numbered from 0");
}

static void chrome_release(struct chrome *chrome)
{
    /* Backwards, as the newest partial file is the quickest to find. */
    for (size_t i = chrome->output_count; i-- > 0;) {
        partial_file_remove(&chrome->outputs[i].partial);
        sqlite3_free(chrome->outputs[i].name);
    }
    free(chrome->outputs);
    rows_release(&chrome->processes);
    rows_release(&chrome->gpus);
    *chrome = (struct chrome){.path = chrome->path};
}

static int write_files(struct feed *feed, void *context)
{
    struct chrome *chrome = context;

    chrome_release(chrome);
    chrome->feed = feed;

    int error = feed_fetch(feed, "chrome_processes", &chrome->processes)
                    ?: feed_fetch(feed, "export_gpus", &chrome->gpus);
    if (error < 0)
        return error;
    chrome->outputs = calloc(chrome->path ? 1 : chrome->processes.count, sizeof(struct output));
    if (!chrome->outputs)
        return no_memory(chrome);
    error = chrome->path ? plan_one_file(chrome) : plan_ranks(chrome);
    for (size_t first = 0; error == 0 && first < chrome->output_count; first += FILES_PER_PASS)
        error = write_pass(chrome, first);
    return error;
}

int export_chrome(const struct options *options, const char *path, struct problem *problem)
{
    struct chrome chrome = {.path = path};
    int error =
        feed_run(options, &(struct feed_writer){BASE_UNIT_NS, write_files, &chrome}, problem);

    chrome_release(&chrome);
    return error;
}

int export_chrome_ranks(const struct options *options, struct problem *problem)
{
    struct chrome chrome = {0};
    int error =
        feed_run(options, &(struct feed_writer){BASE_UNIT_NS, write_files, &chrome}, problem);

    if (error == 0)
        tell_ranks(&chrome);
    for (size_t i = 0; error == 0 && i < chrome.output_count; i++) {
        error = partial_file_keep(&chrome.outputs[i].partial, chrome.outputs[i].name, problem);
        if (error == 0)
            say("wrote %s", chrome.outputs[i].name);
    }
    chrome_release(&chrome);
    return error;
}
