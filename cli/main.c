#include "cli/command.h"

static const struct command *const commands[] = {
    &command_run,    &command_env,    &command_report, &command_top, &command_export,
    &command_sql,    &command_status, &command_sync,   &command_set, &command_pull,
    &command_doctor, &handed_ship,    &handed_fleet,   NULL,
};

int main(int argc, char **argv)
{
    return commands_main(commands, argc, argv);
}
