#include "cli/run/collector.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/parts.h"
#include "cli/run/spawn.h"
#include "common/unix_socket.h"
#include "common/util.h"

#define START_TIMEOUT_S 60
#define START_POLL_MS 2
#define STOP_POLL_MS 10
#define LOG_LINE_MAX_SIZE 256

struct launch {
    pid_t parent;
    const char *log;
};

static int redirect(int fd, const char *path, int flags)
{
    int opened = open(path, flags, 0600);

    if (opened < 0 || dup2(opened, fd) < 0)
        return -errno;
    if (opened != fd)
        close(opened);
    return 0;
}

static int prepare_child(const void *context)
{
    const struct launch *launch = context;
    sigset_t none;

    /* If the job is a service, this collectord must not speak for it. */
    unsetenv("NOTIFY_SOCKET");
    signal(SIGTERM, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() != launch->parent)
        return -ESRCH;

    int error = redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
    if (error == 0)
        error = redirect(STDOUT_FILENO, "/dev/null", O_WRONLY);
    if (error == 0)
        error = redirect(STDERR_FILENO, launch->log, O_WRONLY | O_CREAT | O_TRUNC);
    return error;
}

static void read_last_line(const char *path, char line[LOG_LINE_MAX_SIZE])
{
    FILE *file = fopen(path, "re");

    if (!file)
        return;
    while (fgets(line, LOG_LINE_MAX_SIZE, file))
        line[strcspn(line, "\n")] = '\0';
    fclose(file);
}

static int describe_end(const struct collector *collector, int status, struct problem *problem)
{
    char line[LOG_LINE_MAX_SIZE] = "";

    if (WIFSIGNALED(status))
        return problem_set(problem, -EIO, "collectord ended on a signal (%s)",
                           strsignal(WTERMSIG(status)));
    read_last_line(collector->scratch->log, line);
    return problem_set(problem, -EIO, "collectord ended with status %d%s%s", WEXITSTATUS(status),
                       *line ? ": " : "", line);
}

bool collector_has_ended(struct collector *collector, struct problem *problem)
{
    int status;

    if (collector->pid == 0 || waitpid(collector->pid, &status, WNOHANG) <= 0)
        return false;
    collector->pid = 0;
    describe_end(collector, status, problem);
    return true;
}

static int collector_await(struct collector *collector, struct problem *problem)
{
    int64_t deadline = monotonic_ns() + START_TIMEOUT_S * NS_PER_S;

    while (monotonic_ns() < deadline) {
        int fd = unix_socket_connect(collector->scratch->socket, SOCK_NONBLOCK);

        if (fd >= 0) {
            close(fd);
            return 0;
        }
        if (collector_has_ended(collector, problem))
            return -EIO;
        poll(NULL, 0, START_POLL_MS);
    }
    kill(collector->pid, SIGKILL);
    collector_stop(collector, problem);
    return problem_set(problem, -ETIMEDOUT, "collectord did not start in %d s", START_TIMEOUT_S);
}

int collector_start(struct collector *collector, struct problem *problem)
{
    const struct scratch *scratch = collector->scratch;
    char program[PATH_MAX];
    int error = part_find(PART_COLLECTORD, program, problem);

    if (error < 0)
        return error;

    /* The node's settings are not for this collectord, and it never evicts. */
    char *argv[] = {program,
                    "--config=/dev/null",
                    "--max-size=none",
                    "--socket",
                    (char *)scratch->socket,
                    "--db",
                    (char *)scratch->db,
                    NULL};
    pid_t pid = spawn(argv, prepare_child, &(struct launch){getpid(), scratch->log});
    if (pid < 0)
        return problem_set(problem, pid, "cannot run %s: %s", program, strerror(-pid));
    collector->pid = pid;
    return collector_await(collector, problem);
}

int collector_stop(struct collector *collector, struct problem *problem)
{
    int status = 0;

    if (collector->pid == 0)
        return 0;
    /* Once only: a later one would cancel the stop that a debugger or LeakSanitizer waits for. */
    kill(collector->pid, SIGCONT);
    /* ThreadSanitizer can hold a signal back until the next one. collectord ignores repeats. */
    do {
        kill(collector->pid, SIGTERM);
        poll(NULL, 0, STOP_POLL_MS);
    } while (waitpid(collector->pid, &status, WNOHANG) == 0);
    collector->pid = 0;
    return status == 0 ? 0 : describe_end(collector, status, problem);
}
