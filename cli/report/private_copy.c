#include "cli/report/private_copy.h"

#include <errno.h>
#include <stdlib.h>

#include "cli/partial_file.h"
#include "cli/path.h"
#include "cli/progress.h"
#include "cli/reader.h"
#include "schema/slice.h"

struct copier {
    struct slice_file *file;
    struct progress progress;
};

static int take_piece(void *context, const struct slice_piece *piece, struct problem *problem)
{
    struct copier *copier = context;

    progress_show(&copier->progress);
    return slice_file_add(copier->file, piece, problem);
}

/* Reports apply --gpu themselves, and may look at what else a process did. */
static int copy_rows(sqlite3 *live, const struct options *filters, const char *path,
                     struct problem *problem)
{
    struct copier copier = {.progress =
                                progress_start("copying rows, so that collectord can write")};
    struct slice_filter filter = SLICE_EVERYTHING;
    struct slice_totals totals;

    filter.job = filters->job;
    filter.pid = filters->pid ? (int64_t)filters->pid : SLICE_ANY;
    filter.since_ns = filters->since_ns;
    filter.until_ns = filters->until_ns ? filters->until_ns : INT64_MAX;

    int error = slice_file_open(path, &copier.file, problem);
    if (error == 0)
        error = slice_read(live, &filter, take_piece, &copier, problem);
    if (error == 0)
        error = slice_file_finish(copier.file, &totals, problem);
    slice_file_close(copier.file);
    progress_end(&copier.progress);
    return error;
}

int private_copy_open(sqlite3 *live, const struct options *filters, sqlite3 **copy,
                      struct problem *problem)
{
    const char *folder = getenv("TMPDIR");
    struct partial_file partial;
    char wanted[PATH_MAX];

    if (path_format(wanted, "%s/a private copy", folder && *folder ? folder : "/var/tmp") < 0)
        return problem_set(problem, -ENAMETOOLONG, "TMPDIR is too long");

    int error = partial_file_create(&partial, wanted, problem);
    if (error == 0)
        error = copy_rows(live, filters, partial.path, problem);
    if (error == 0)
        error = reader_open(&(struct options){.db = partial.path}, copy, problem);
    partial_file_remove(&partial);
    return error;
}
