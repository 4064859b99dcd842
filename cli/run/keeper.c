#include "cli/run/keeper.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/output_file.h"
#include "cli/run/collector.h"
#include "cli/stream.h"
#include "schema/database.h"

#define MAX_RESTARTS 5
#define WATCH_PERIOD_MS 100

/*
 * The keeper sends one report when collectord is ready and one when all is done. `run` sends
 * nothing but, to have the trace thrown away, one byte.
 */
struct report {
    int error;
    struct problem problem;
};

/* Keeps collectord running until `run` is done. Returns whether the trace is wanted. */
static bool watch(struct collector *collector, int fd)
{
    struct pollfd run = {.fd = fd, .events = POLLIN};
    int restarts = 0;
    char discard;

    while (poll(&run, 1, WATCH_PERIOD_MS) <= 0) {
        struct problem problem;

        if (!collector_has_ended(collector, &problem))
            continue;
        if (restarts++ < MAX_RESTARTS) {
            say("%s; starting it again", problem.message);
            if (collector_start(collector, &problem) == 0)
                continue;
        }
        say("%s; the rest of the job is not recorded", problem.message);
    }
    return stream_receive(fd, &discard, sizeof(discard)) < 0;
}

static int deliver(const char *db, const char *output, struct problem *problem)
{
    struct problem cause;
    int error = database_make_plain(db, &cause);

    if (error < 0)
        return problem_set(problem, error, "the trace is kept at %s: %s", db, cause.message);
    error = output_file_move(db, output);
    if (error < 0)
        return problem_set(problem, error, "the trace is kept at %s: cannot move it to %s: %s", db,
                           output, strerror(-error));
    return 0;
}

static void keep(const struct scratch *scratch, const char *output, int fd)
{
    struct collector collector = {.scratch = scratch};
    struct report report = {0};
    struct problem problem;

    report.error = collector_start(&collector, &report.problem);
    stream_send(fd, &report, sizeof(report));

    bool wanted = report.error == 0 && watch(&collector, fd);
    if (collector_stop(&collector, &problem) < 0 && wanted)
        say("%s; the last records may be missing", problem.message);
    if (wanted)
        report.error = deliver(scratch->db, output, &report.problem);

    bool kept = wanted && report.error < 0;
    if (kept)
        scratch_remove_socket(scratch);
    else
        scratch_remove(scratch);
    if (stream_send(fd, &report, sizeof(report)) < 0 && kept)
        fail(&report.problem);
}

static _Noreturn void keeper_main(const struct scratch *scratch, const char *output, int fd)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    keep(scratch, output, fd);
    _exit(EXIT_SUCCESS);
}

static int keeper_fork(struct keeper *keeper, const char *output)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    keeper->fd = ends[0];
    keeper->pid = fork();

    int error = keeper->pid < 0 ? -errno : 0;
    if (keeper->pid <= 0)
        close(ends[0]);
    if (keeper->pid == 0)
        keeper_main(&keeper->scratch, output, ends[1]);
    close(ends[1]);
    return error;
}

static int keeper_hear(const struct keeper *keeper, struct problem *problem)
{
    struct report report;

    if (stream_receive(keeper->fd, &report, sizeof(report)) < 0)
        return problem_set(problem, -EIO, "the recording was killed; what it had is kept at %s",
                           keeper->scratch.db);
    *problem = report.problem;
    return report.error;
}

int keeper_start(struct keeper *keeper, const char *output, struct problem *problem)
{
    int error = scratch_create(&keeper->scratch, problem);

    if (error < 0)
        return error;
    error = keeper_fork(keeper, output);
    if (error < 0) {
        scratch_remove(&keeper->scratch);
        return problem_set(problem, error, "cannot start a process: %s", strerror(-error));
    }
    error = keeper_hear(keeper, problem);
    if (error < 0)
        keeper_discard(keeper);
    return error;
}

int keeper_finish(struct keeper *keeper, struct problem *problem)
{
    shutdown(keeper->fd, SHUT_WR);

    int error = keeper_hear(keeper, problem);
    close(keeper->fd);
    waitpid(keeper->pid, NULL, 0);
    return error;
}

void keeper_discard(struct keeper *keeper)
{
    struct problem ignored;

    stream_send(keeper->fd, "", 1);
    keeper_finish(keeper, &ignored);
}
