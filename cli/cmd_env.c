#include <string.h>

#include "cli/command.h"
#include "cli/injection.h"
#include "cli/parts.h"
#include "cli/path.h"
#include "cli/text.h"
#include "common/unix_socket.h"

/* Nsight Compute refuses to start while another tool is injected. */
#define NCU_FUNCTION "ncu() { env -u CUDA_INJECTION64_PATH -u NVTX_INJECTION64_PATH ncu \"$@\"; }"

/* A job may change its folder, so it gets an absolute path. */
static int resolve_socket(char socket[PATH_MAX], const char *given, struct problem *problem)
{
    struct sockaddr_un address;
    int error = path_make_absolute(socket, given);

    if (error == 0)
        error = unix_socket_address(&address, socket);
    if (error < 0)
        return problem_set(problem, error, "cannot use %s as a socket: %s", given,
                           strerror(-error));
    return 0;
}

static int env_main(const struct options *options)
{
    struct problem problem;
    char agent[PATH_MAX];
    char socket[PATH_MAX];

    if (part_find(PART_AGENT, agent, &problem) < 0 ||
        resolve_socket(socket, options->socket, &problem) < 0)
        return fail(&problem);

    struct injection injection = injection_of(agent, socket, options->level);
    for (size_t i = 0; i < injection.count; i++) {
        printf("export %s=", injection.variables[i].name);
        text_write_shell(stdout, injection.variables[i].value);
        putchar('\n');
    }
    puts(NCU_FUNCTION);
    return EXIT_SUCCESS;
}

const struct command command_env = {
    .name = "env",
    .summary = "Print the export lines that send a job's records to a running collectord",
    .options = OPTION_LEVEL | OPTION_SOCKET,
    .main = env_main,
};
