/* `ship` and `fleet` need DuckDB, so they live in warpline-fleet, which takes over this process. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/parts.h"

static int hand_over(char **argv)
{
    char program[PATH_MAX];
    struct problem problem;

    if (part_find(PART_FLEET, program, &problem) < 0) {
        say("'%s' needs the optional program warpline-fleet, which is not installed beside "
            "warpline; it is built where DuckDB's C library or micromamba is present",
            argv[0]);
        return EXIT_FAILURE;
    }

    size_t count = 0;
    while (argv[count])
        count++;

    char **line = calloc(count + 2, sizeof(*line));
    if (line) {
        line[0] = program;
        memcpy(line + 1, argv, count * sizeof(*line));
        execv(program, line);
    }
    say("cannot run %s: %s", program, strerror(errno));
    free(line);
    return EXIT_FAILURE;
}

const struct command handed_ship = {
    .name = "ship",
    .summary = SHIP_SUMMARY,
    .hand_over = hand_over,
};

const struct command handed_fleet = {
    .name = "fleet",
    .summary = "Query what the nodes of a fleet have shipped",
    .hand_over = hand_over,
};
