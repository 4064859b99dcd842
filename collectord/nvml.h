/*
 * Readings of the node's GPUs from NVML, which is loaded at run time. Any call may hang for good
 * when a GPU is in trouble, so only the sampler's thread comes here.
 */
#pragma once

#include "collectord/gpu_sample.h"
#include "common/problem.h"

#define NVML_MAX_GPUS 64

struct nvml;

struct nvml_observer {
    void (*calling)(void *context, const char *function); /* NULL once it has returned */
    /* Called once for each function and error, however often it recurs. */
    void (*failed)(void *context, const struct problem *problem);
    void *context;
};

/* NULL if the library is not there. It stays loaded for the life of the process. */
struct nvml *nvml_open(const struct nvml_observer *observer);
void nvml_free(struct nvml *nvml);

/* Starts NVML if it has yet to, and reads each GPU that answers. Returns their number. */
size_t nvml_read(struct nvml *nvml, struct gpu_sample samples[NVML_MAX_GPUS]);
