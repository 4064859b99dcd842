/*
 * Starts CUDA with the agent injected, in a child process, and reports what happened.
 *
 * This asks the real driver, agent and CUPTI instead of guessing from files, and a crash or a hang
 * in any of them harms only the child. It creates no context and runs nothing on a GPU.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "common/problem.h"

#define TRIAL_TIMEOUT_S 60

struct trial {
    bool finished; /* the child neither crashed nor hung */

    int driver_version; /* as 13020 for CUDA 13.2; 0 with no driver */
    int init_error;     /* of cuInit */
    int gpus;
    int newest_gpu;            /* its compute capability, as 90 for 9.0 */
    bool gpus_fault_pages;     /* all can take page faults in managed memory */
    struct problem nvml_fault; /* empty if NVML works */

    /* From the agent's log. */
    bool agent_started;
    char cupti_path[PATH_MAX];
    unsigned cupti_version;       /* 0 if none was loaded */
    struct problem agent_fault;   /* its first complaint, or empty */
    struct problem unified_fault; /* its complaint about unified memory, or empty */
};

/* `agent` may be NULL, to try the driver alone. */
int trial_run(const char *agent, struct trial *trial, struct problem *problem);
