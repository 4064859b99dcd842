#include "fleet/commands.h"

static const struct command *const commands[] = {
    &command_fleet,
    &command_ship,
    NULL,
};

int main(int argc, char **argv)
{
    return commands_main(commands, argc, argv);
}
