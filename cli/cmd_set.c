#include "cli/command.h"
#include "cli/control.h"
#include "proto/names.h"

static int set_main(const struct options *options)
{
    Wl__SetLevel order = WL__SET_LEVEL__INIT;
    Wl__SetRequest set = WL__SET_REQUEST__INIT;
    Wl__Request request = WL__REQUEST__INIT;
    struct problem problem;
    Wl__Reply *reply;

    if (!level_parse(options->operands[0], &order.level)) {
        say("LEVEL is off, standby, gpu, calls or full, not '%s'", options->operands[0]);
        return EXIT_USAGE;
    }
    if (!options->pid && !options->job) {
        say("name the processes with --pid or --job; see 'warpline help set'");
        return EXIT_USAGE;
    }
    order.duration_ns = options->for_ns;
    set.order = &order;
    set.pid = options->pid;
    set.job = (char *)(options->job ? options->job : "");
    request.body_case = WL__REQUEST__BODY_SET;
    request.set = &set;

    if (control_call(options->socket, &request, &reply, &problem) < 0)
        return fail(&problem);
    printf("set %u process%s to %s\n", reply->processes, reply->processes == 1 ? "" : "es",
           level_name(order.level));
    wl__reply__free_unpacked(reply, NULL);
    return EXIT_SUCCESS;
}

const struct command command_set = {
    .name = "set",
    .summary = "Change what a running job records",
    .options = OPTION_PID | OPTION_JOB | OPTION_FOR | OPTION_SOCKET,
    .operands = OPERANDS_ONE,
    .operand_name = "LEVEL",
    .main = set_main,
};
