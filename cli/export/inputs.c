#include "cli/export/inputs.h"

#include <errno.h>

#include "cli/progress.h"
#include "cli/reader.h"
#include "schema/merge.h"

struct copier {
    const char *const *inputs;
    size_t count;
    struct slice_filter filter;
    struct slice_file *file;
    struct merge *merge; /* NULL for one input, which keeps its numbers */
    struct progress progress;
};

static struct slice_filter filter_of(const struct options *options)
{
    struct slice_filter filter = SLICE_EVERYTHING;

    filter.job = options->job;
    filter.pid = options->pid ? (int64_t)options->pid : SLICE_ANY;
    filter.gpu = options->one_gpu ? (int64_t)options->gpu : SLICE_ANY;
    filter.since_ns = options->since_ns;
    filter.until_ns = options->until_ns ? options->until_ns : INT64_MAX;
    return filter;
}

static int open_input(const char *path, sqlite3 **db, struct problem *problem)
{
    return reader_open(&(struct options){.db = path}, db, problem);
}

/* A mistake in the last name should not wait for all the others to be copied. */
static int check_inputs(const struct copier *copier, struct problem *problem)
{
    int error = 0;

    for (size_t i = 0; error == 0 && i < copier->count; i++) {
        sqlite3 *db = NULL;

        error = open_input(copier->inputs[i], &db, problem);
        sqlite3_close(db);
    }
    return error;
}

static int take_piece(void *context, const struct slice_piece *piece, struct problem *problem)
{
    struct copier *copier = context;

    progress_show(&copier->progress);
    return copier->merge ? merge_add(copier->merge, piece, problem)
                         : slice_file_add(copier->file, piece, problem);
}

static int copy_input(struct copier *copier, const char *path, struct problem *problem)
{
    struct problem cause;
    sqlite3 *db = NULL;
    int error = copier->merge ? merge_next_input(copier->merge, problem) : 0;

    if (error == 0)
        error = open_input(path, &db, problem);
    if (error < 0)
        return error;
    error = slice_read(db, &copier->filter, take_piece, copier, &cause);
    sqlite3_close(db);
    return error < 0 ? problem_set(problem, error, "while copying %s: %s", path, cause.message) : 0;
}

static int copy_inputs(struct copier *copier, struct problem *problem)
{
    size_t matches = 0;

    for (size_t i = 0; i < copier->count; i++) {
        int error = copy_input(copier, copier->inputs[i], problem);

        if (error < 0 && error != -ESRCH)
            return error;
        matches += error == 0;
    }
    if (matches > 0)
        return copier->merge ? merge_finish(copier->merge, problem) : 0;
    if (copier->count == 1)
        return problem_set(problem, -ESRCH, "no process matches in %s", copier->inputs[0]);
    return problem_set(problem, -ESRCH, "no process matches in any of the %zu databases",
                       copier->count);
}

int inputs_copy(const struct options *options, const char *path, struct problem *problem)
{
    struct copier copier = {
        .inputs = options->db_count ? options->dbs : &options->db,
        .count = options->db_count ? options->db_count : 1,
        .filter = filter_of(options),
        .progress = progress_start("copying rows"),
    };
    struct slice_totals totals;
    int error = check_inputs(&copier, problem);

    if (error == 0)
        error = slice_file_open(path, &copier.file, problem);
    if (error == 0 && copier.count > 1)
        error = merge_open(copier.file, &copier.merge, problem);
    if (error == 0)
        error = copy_inputs(&copier, problem);
    merge_close(copier.merge);
    if (error == 0)
        error = slice_file_finish(copier.file, &totals, problem);
    slice_file_close(copier.file);
    progress_end(&copier.progress);
    return error;
}

int inputs_join(const struct options *given, struct partial_file *merged, struct options *joined,
                struct problem *problem)
{
    *merged->path = '\0';
    *joined = *given;
    if (given->db_count <= 1)
        return 0;

    int error = partial_file_create(merged, given->export_output, problem);
    joined->db = merged->path;
    joined->db_count = 0;
    joined->one_gpu = false; /* it has been applied, and the GPUs have new numbers */
    return error < 0 ? error : inputs_copy(given, merged->path, problem);
}
