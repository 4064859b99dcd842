#include "cli/command.h"
#include "cli/control.h"

static int sync_main(const struct options *options)
{
    struct problem problem;

    return control_sync(options->socket, &problem) < 0 ? fail(&problem) : EXIT_SUCCESS;
}

const struct command command_sync = {
    .name = "sync",
    .summary = "Wait until everything that collectord has received is committed",
    .options = OPTION_SOCKET,
    .main = sync_main,
};
