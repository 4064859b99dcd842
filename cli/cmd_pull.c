#include <errno.h>
#include <inttypes.h>

#include "cli/command.h"
#include "cli/control.h"
#include "cli/output_file.h"
#include "cli/partial_file.h"
#include "schema/migrate.h"
#include "schema/slice.h"

static int take_piece(void *file, const Wl__Piece *message, struct problem *problem)
{
    const struct slice_piece piece = {
        .table = message->table,
        .values = message->n_numbers,
        .types = message->types.data,
        .numbers = message->numbers,
        .size = message->bytes.len,
        .bytes = message->bytes.data,
    };

    if (message->types.len != message->n_numbers)
        return problem_set(problem, -EPROTO, "collectord sent malformed rows");
    return slice_file_add(file, &piece, problem);
}

static int fetch(const struct options *options, const char *path, struct slice_totals *totals,
                 struct problem *problem)
{
    Wl__PullRequest pull = WL__PULL_REQUEST__INIT;
    Wl__Request request = WL__REQUEST__INIT;
    struct slice_file *file = NULL;

    pull.schema_version = warpline_schema.version;
    pull.job = (char *)(options->job ? options->job : "");
    pull.pid = options->pid;
    pull.one_gpu = options->one_gpu;
    pull.gpu = options->gpu;
    pull.since_ns = options->since_ns;
    pull.until_ns = options->until_ns;
    request.body_case = WL__REQUEST__BODY_PULL;
    request.pull = &pull;

    int error = slice_file_open(path, &file, problem);
    if (error == 0)
        error = control_fetch(options->socket, &request, take_piece, file, problem);
    if (error == 0)
        error = slice_file_finish(file, totals, problem);
    slice_file_close(file);
    return error;
}

static int pull_main(const struct options *options)
{
    struct slice_totals totals = {0};
    struct partial_file partial;
    struct problem problem;

    if (output_file_check(options->output, &problem) < 0 ||
        partial_file_create(&partial, options->output, &problem) < 0)
        return fail(&problem);

    if (fetch(options, partial.path, &totals, &problem) < 0 ||
        partial_file_keep(&partial, options->output, &problem) < 0) {
        partial_file_remove(&partial);
        return fail(&problem);
    }
    say("wrote %s: %" PRId64 " process%s, %" PRId64 " record%s", options->output, totals.processes,
        totals.processes == 1 ? "" : "es", totals.records, totals.records == 1 ? "" : "s");
    return EXIT_SUCCESS;
}

const struct command command_pull = {
    .name = "pull",
    .summary = "Fetch your own rows from collectord as a database",
    .options = OPTION_FILTERS | OPTION_OUTPUT | OPTION_SOCKET,
    .main = pull_main,
};
