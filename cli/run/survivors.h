/* Finds the processes that are still there after the command has ended. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "cli/run/scratch.h"

#define SURVIVORS_MAX 1024

struct survivors {
    pid_t pids[SURVIVORS_MAX];
    size_t count;
};

/* Whether this process has any child but the one named. */
bool survivors_exist(pid_t except);

/* The live processes that the private collectord is recording. None if it cannot be asked. */
void survivors_find_traced(struct survivors *traced, const struct scratch *scratch);
