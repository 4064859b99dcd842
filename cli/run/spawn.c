#include "cli/run/spawn.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/stream.h"

static _Noreturn void become(char *const argv[], spawn_prepare_fn *prepare, const void *context,
                             int report)
{
    int error = prepare(context);

    if (error == 0) {
        execvp(argv[0], argv);
        error = -errno;
    }
    stream_send(report, &error, sizeof(error));
    _exit(EXIT_FAILURE);
}

pid_t spawn(char *const argv[], spawn_prepare_fn *prepare, const void *context)
{
    int report[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, report) < 0)
        return -errno;

    pid_t pid = fork();
    int error = pid < 0 ? -errno : 0;

    if (pid == 0)
        become(argv, prepare, context, report[1]);
    close(report[1]);
    /* A successful exec closes the other end with nothing sent. */
    if (pid > 0 && stream_receive(report[0], &error, sizeof(error)) == 0)
        waitpid(pid, NULL, 0);
    close(report[0]);
    return error < 0 ? error : pid;
}
