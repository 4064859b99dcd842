/*
 * The keeper is a child process that owns the private collectord, its folders and the trace.
 *
 * It has a session of its own, so Ctrl-C reaches neither it nor collectord. It restarts a
 * collectord that ends early. When its socket to `run` closes, it stops collectord, moves the trace
 * into place and cleans up; that happens just the same if `run` is killed.
 */
#pragma once

#include <sys/types.h>

#include "cli/run/scratch.h"
#include "common/problem.h"

struct keeper {
    pid_t pid;
    int fd;
    struct scratch scratch;
};

/* Returns once collectord accepts agents at keeper->scratch.socket. */
int keeper_start(struct keeper *keeper, const char *output, struct problem *problem);

/* Returns once the trace is at the output. After a failure, the problem says where it is instead.
 */
int keeper_finish(struct keeper *keeper, struct problem *problem);

/* Ends the keeper with no trace left. */
void keeper_discard(struct keeper *keeper);
