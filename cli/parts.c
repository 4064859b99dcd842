#include "cli/parts.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "cli/path.h"
#include "common/util.h"

/* From the folder of this program: where each part is installed, and where it is built. */
static const char *const places[][2] = {
    [PART_AGENT] = {INSTALLED_AGENT, "../agent/libwarpline-agent.so"},
    [PART_COLLECTORD] = {INSTALLED_COLLECTORD, "../collectord/collectord"},
    [PART_FLEET] = {"warpline-fleet", "../fleet/warpline-fleet"},
};

int part_find(enum part part, char path[PATH_MAX], struct problem *problem)
{
    char program[PATH_MAX];

    if (!realpath("/proc/self/exe", program))
        return problem_set(problem, -ENOENT, "cannot find this program through /proc/self/exe: %s",
                           strerror(errno));

    const char *folder = dirname(program);
    for (size_t i = 0; i < ARRAY_SIZE(places[part]); i++) {
        char candidate[PATH_MAX];

        if (path_format(candidate, "%s/%s", folder, places[part][i]) == 0 &&
            realpath(candidate, path))
            return 0;
    }
    return problem_set(problem, -ENOENT, "the installation is incomplete: %s/%s is missing", folder,
                       places[part][0]);
}
