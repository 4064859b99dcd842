#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/standin/job/job.h"

#define CLOSED_DESCRIPTORS 1024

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

    if (child == 0 && step->form && strcmp(step->form, "continue") == 0)
        return;
    if (child == 0)
        be_child(step);
    if (child < 0 || (!step->async && waitpid(child, &status, 0) != child))
        step_fail(step, "cannot fork and wait");
    if (!step->async)
        printf("child %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
    if (step->form && strcmp(step->form, "continue") == 0)
        exit(0);
}

/* A socket is connected to, and anything else is opened as a file. */
static int open_path(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);

    snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
    if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
        return fd;
    close(fd);
    return open(path, O_RDWR | O_CREAT | O_APPEND, 0600);
}

/* The path takes each number in the instant that it is closed, and shows any later use of it. */
static void run_close_fds(const struct step *step)
{
    int own = step->path ? open_path(step->path) : -1;

    if (step->path && own < 0)
        step_fail(step, "cannot open %s", step->path);
    for (int fd = STDERR_FILENO + 1; fd < CLOSED_DESCRIPTORS; fd++) {
        if (own < 0)
            close(fd);
        else if (fcntl(fd, F_GETFD) >= 0)
            dup2(own, fd);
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
