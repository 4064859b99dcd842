#include "cli/export/inputs.h"

#include <errno.h>

#include "cli/reader.h"
#include "schema/slice.h"

int inputs_copy(const struct options *options, const char *path, struct problem *problem)
{
    struct slice_filter filter = SLICE_EVERYTHING;
    struct slice_file *file = NULL;
    struct slice_totals totals;
    sqlite3 *db = NULL;

    if (options->db_count > 1)
        return problem_set(problem, -E2BIG, "give one --db");
    filter.job = options->job;
    filter.pid = options->pid ? (int64_t)options->pid : SLICE_ANY;
    filter.gpu = options->one_gpu ? (int64_t)options->gpu : SLICE_ANY;
    filter.since_ns = options->since_ns;
    filter.until_ns = options->until_ns ? options->until_ns : INT64_MAX;

    int error = reader_open(options, &db, problem);
    if (error == 0)
        error = slice_file_open(path, &file, problem);
    if (error == 0)
        error = slice_read(db, &filter, slice_file_add, file, problem);
    if (error == 0)
        error = slice_file_finish(file, &totals, problem);
    slice_file_close(file);
    sqlite3_close(db);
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
