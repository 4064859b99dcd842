#include "cli/run/job.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/run/spawn.h"
#include "cli/run/survivors.h"

#define EXIT_SIGNAL_BASE 128
#define LINGER_POLL_NS (100 * NS_PER_MS)

static const struct {
    int number;
    bool stops;
} passed_signals[] = {
    {SIGHUP, true},   {SIGINT, true},   {SIGQUIT, true},  {SIGTERM, true},
    {SIGUSR1, false}, {SIGUSR2, false}, {SIGALRM, false},
};

void job_init(struct job *job)
{
    *job = (struct job){0};
    sigemptyset(&job->taken);
    sigaddset(&job->taken, SIGCHLD);
    for (size_t i = 0; i < ARRAY_SIZE(passed_signals); i++)
        sigaddset(&job->taken, passed_signals[i].number);
    sigprocmask(SIG_BLOCK, &job->taken, &job->original_mask);
    /* An ignored SIGCHLD would throw the children's statuses away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &job->original_sigchld);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

struct launch {
    const struct job *job;
    const struct injection *injection;
};

static int prepare_child(const void *context)
{
    const struct launch *launch = context;
    const struct injection *injection = launch->injection;

    for (size_t i = 0; i < injection->count; i++) {
        if (setenv(injection->variables[i].name, injection->variables[i].value, 1) < 0)
            return -errno;
    }
    sigaction(SIGCHLD, &launch->job->original_sigchld, NULL);
    sigprocmask(SIG_SETMASK, &launch->job->original_mask, NULL);
    return 0;
}

int job_start(struct job *job, char *const argv[], const struct injection *injection)
{
    pid_t pid = spawn(argv, prepare_child, &(struct launch){job, injection});

    /* A closed standard error must not replace the command's status. */
    signal(SIGPIPE, SIG_IGN);
    if (pid < 0)
        return pid;
    job->pid = pid;
    return 0;
}

static void job_reap(struct job *job)
{
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid != job->pid)
            continue;
        job->pid = 0;
        job->status =
            WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
    }
}

static bool signal_stops(int number)
{
    struct sigaction action;

    /* As under nohup. */
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(passed_signals); i++) {
        if (passed_signals[i].number == number)
            return passed_signals[i].stops;
    }
    return false;
}

/* Waits for one signal, for good if `timeout` is NULL. Returns whether it is one to pass on. */
static bool job_take_signal(struct job *job, const struct timespec *timeout, siginfo_t *info)
{
    if (sigtimedwait(&job->taken, info, timeout) < 0)
        return false;
    if (info->si_signo == SIGCHLD) {
        job_reap(job);
        return false;
    }
    job->told_to_stop |= signal_stops(info->si_signo);
    return true;
}

/* The terminal signals the whole group, except that a hang-up goes to the session's leader alone.
 */
static bool came_from_terminal(const siginfo_t *info)
{
    if (info->si_code != SI_KERNEL)
        return false;
    if (info->si_signo == SIGHUP)
        return getsid(0) != getpid();
    return info->si_signo == SIGINT || info->si_signo == SIGQUIT;
}

static void pass_on(const siginfo_t *info, pid_t pid)
{
    bool has_it = came_from_terminal(info) && getpgid(pid) == getpgrp();
    bool sent_it = info->si_code == SI_USER && info->si_pid == pid;

    if (!has_it && !sent_it)
        kill(pid, info->si_signo);
}

int job_wait(struct job *job)
{
    while (job->pid != 0) {
        siginfo_t info;

        if (job_take_signal(job, NULL, &info))
            pass_on(&info, job->pid);
    }
    return job->status;
}

void job_linger(struct job *job, const struct keeper *keeper, int64_t linger_ns)
{
    const struct timespec period = {.tv_nsec = LINGER_POLL_NS};
    int64_t deadline = monotonic_ns() + linger_ns;
    bool announced = false;

    while (survivors_exist(keeper->pid)) {
        struct survivors traced;
        siginfo_t info;

        survivors_find_traced(&traced, &keeper->scratch);
        if (traced.count > 0 && !job->told_to_stop) {
            if (!announced)
                say("the command has ended; waiting for traced processes, such as pid %d",
                    traced.pids[0]);
            announced = true;
            deadline = monotonic_ns() + linger_ns;
        } else if (monotonic_ns() >= deadline) {
            say("the command left processes running; they are not recorded from here on");
            return;
        }
        if (job_take_signal(job, &period, &info)) {
            for (size_t i = 0; i < traced.count; i++)
                pass_on(&info, traced.pids[i]);
        }
    }
}

void job_release(struct job *job)
{
    while (sigtimedwait(&job->taken, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &job->original_mask, NULL);
}
