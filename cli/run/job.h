/*
 * The user's command and every process that descends from it.
 *
 * The command stays in this process's group, so it has the terminal as it would without Warpline.
 * This process is a subreaper: what the command leaves behind becomes its child. Signals are
 * blocked and taken one at a time, so there are no handlers.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "cli/injection.h"
#include "cli/run/keeper.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

struct job {
    sigset_t taken;         /* SIGCHLD and the signals that are passed on */
    sigset_t original_mask; /* the command gets these two back */
    struct sigaction original_sigchld;
    pid_t pid; /* 0 once the command has ended */
    int status;
    bool told_to_stop;
};

/* From here on, signals wait for the job. Call it before starting any process. */
void job_init(struct job *job);

/* Returns 0 or -errno. */
int job_start(struct job *job, char *const argv[], const struct injection *injection);

/* Waits for the command, and returns its exit status as a shell gives it. */
int job_wait(struct job *job);

/*
 * Waits for what the command left behind: for traced processes until they end, and for others no
 * more than `linger_ns`, in case they are about to start CUDA. After a signal that asks the job to
 * stop, that limit holds for both.
 */
void job_linger(struct job *job, const struct keeper *keeper, int64_t linger_ns);

/* Signals act on this process again. Those that came after the job ended are dropped. */
void job_release(struct job *job);
