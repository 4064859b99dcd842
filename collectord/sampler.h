/*
 * The thread that reads NVML once a second and posts the samples to the writer.
 *
 * Nothing waits for it for long. Its mutex is never held across a call to NVML, and is taken before
 * the mailbox's. Every function here accepts NULL, for a collectord that does not sample.
 */
#pragma once

#include <stdbool.h>

#include "collectord/mailbox.h"
#include "collectord/nvml.h"

#define SAMPLER_FAULTS_KEPT 8

enum sampler_state {
    SAMPLER_OFF,
    SAMPLER_STARTING, /* its first round is not over */
    SAMPLER_ABSENT,   /* there is no NVML */
    SAMPLER_RUNNING,
};

struct sampler_status {
    enum sampler_state state;
    const char *hung_call; /* the function that has taken too long, or NULL */
    size_t gpus;
    struct gpu_sample latest[NVML_MAX_GPUS];
    size_t fault_count; /* only the first are kept */
    struct problem faults[SAMPLER_FAULTS_KEPT];
};

struct sampler;

/* `begun` is called on the sampler's thread, when it leaves SAMPLER_STARTING. */
int sampler_start(struct mailbox *mailbox, void (*begun)(void *context), void *context,
                  struct sampler **result, struct problem *problem);

bool sampler_is_starting(struct sampler *sampler);
void sampler_read_status(struct sampler *sampler, struct sampler_status *status);

/*
 * Afterwards neither the mailbox nor `begun` is touched. A thread that NVML does not give back is
 * left behind, and then exit() runs no library's handlers, since they could wait for it.
 */
void sampler_stop(struct sampler *sampler);
