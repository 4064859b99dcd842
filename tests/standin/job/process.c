#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/standin/job/job.h"

#define CLOSED_DESCRIPTORS 1024
#define REOPENED_DESCRIPTORS 32

static void run_echo(const struct step *step)
{
    puts(step->name ? step->name : "");
}

static void run_exit(const struct step *step)
{
    exit((int)step->status);
}

static void run_quick_exit(const struct step *step)
{
    _exit((int)step->status);
}

static void run_kill(const struct step *step)
{
    kill(getpid(), (int)step->value);
}

static void run_exec(const struct step *step)
{
    execl("/proc/self/exe", "playjob", step->path ? step->path : "/dev/null", (char *)NULL);
    step_fail(step, "cannot run playjob again");
}

static _Noreturn void be_child(const struct step *step)
{
    playjob_driver.forked = true;
    clock_wait_until(wall_ns() + step->took);
    if (step->form && strcmp(step->form, "exec") == 0)
        run_exec(step);
    if (step->form && strcmp(step->form, "_exit") == 0)
        run_quick_exit(step);
    exit((int)step->status);
}

static void run_fork(const struct step *step)
{
    pid_t child = fork();
    int status = 0;

    if (child == 0)
        be_child(step);
    if (child < 0 || (!step->async && waitpid(child, &status, 0) != child))
        step_fail(step, "cannot fork and wait");
    if (!step->async)
        printf("child %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
}

/* A file of the job's then takes the freed numbers, and shows any write to a stale descriptor. */
static void run_close_fds(const struct step *step)
{
    for (int fd = STDERR_FILENO + 1; fd < CLOSED_DESCRIPTORS; fd++)
        close(fd);
    for (int i = 0; step->path && i < REOPENED_DESCRIPTORS; i++) {
        if (open(step->path, O_RDWR | O_CREAT | O_APPEND, 0600) < 0)
            step_fail(step, "cannot open %s", step->path);
    }
}

const struct command process_commands[] = {
    {.name = "echo", .run = run_echo, .bare = "name"},
    {.name = "exit", .run = run_exit, .bare = "status"},
    {.name = "_exit", .run = run_quick_exit, .bare = "status"},
    {.name = "kill", .run = run_kill, .bare = "value"},
    {.name = "exec", .run = run_exec, .bare = "path"},
    {.name = "fork", .run = run_fork, .bare = "form"},
    {.name = "close_fds", .run = run_close_fds, .bare = "path"},
    {0},
};
