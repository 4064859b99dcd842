/* A collectord that is this process's child, and does not outlive it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "cli/run/scratch.h"
#include "common/problem.h"

struct collector {
    const struct scratch *scratch;
    pid_t pid; /* 0 while it is not running */
};

/* Returns once it accepts connections. */
int collector_start(struct collector *collector, struct problem *problem);

/* Whether it has ended by itself. If so, the problem says how. */
bool collector_has_ended(struct collector *collector, struct problem *problem);

/* Returns once it has committed all that it has, and ended. */
int collector_stop(struct collector *collector, struct problem *problem);
