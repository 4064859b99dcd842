#include <errno.h>
#include <string.h>

#include "cli/command.h"
#include "cli/output_file.h"
#include "cli/parts.h"
#include "cli/run/job.h"
#include "cli/run/keeper.h"
#include "cli/run/summary.h"

static int record(struct job *job, struct keeper *keeper, const char *agent,
                  const struct options *options)
{
    struct injection injection = injection_of(agent, keeper->scratch.socket, options->level);
    struct problem problem;
    int error = job_start(job, options->operands, &injection);

    if (error < 0) {
        keeper_discard(keeper);
        say("cannot run %s: %s", options->operands[0], strerror(-error));
        return error == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    }

    int status = job_wait(job);
    job_linger(job, keeper, options->linger_ns);
    if (keeper_finish(keeper, &problem) < 0) {
        fail(&problem);
        return status == EXIT_SUCCESS ? EXIT_FAILURE : status;
    }
    job_release(job);
    if (summary_print(options->output, stderr, &problem) < 0)
        say("the trace is in %s, but has no summary: %s", options->output, problem.message);
    return status;
}

static int run_main(const struct options *options)
{
    struct problem problem;
    struct keeper keeper;
    struct job job;
    char agent[PATH_MAX];

    job_init(&job);
    if (output_file_check(options->output, &problem) < 0 ||
        part_find(PART_AGENT, agent, &problem) < 0 ||
        keeper_start(&keeper, options->output, &problem) < 0)
        return fail(&problem);
    return record(&job, &keeper, agent, options);
}

const struct command command_run = {
    .name = "run",
    .summary = "Trace a command and every process that it starts into one file",
    .options = OPTION_OUTPUT | OPTION_LEVEL | OPTION_LINGER,
    .operands = OPERANDS_COMMAND,
    .operand_name = "COMMAND",
    .main = run_main,
};
