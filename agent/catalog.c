#include "agent/catalog.h"

#include <string.h>

#include "agent/kept.h"
#include "agent/notes.h"

/* CUPTI does not say how many ids it has: this many unnamed ones in a row mark the end. */
#define UNNAMED_RUN_MAX 8

#define CALLS WL__LEVEL__LEVEL_CALLS
#define FULL WL__LEVEL__LEVEL_FULL

struct call catalog[CALLS_MAX];

/* The first rule whose prefix fits a call's name applies. Other calls are for level `full`. */
static const struct rule {
    const char *prefix;
    enum call_role role;
    Wl__Level level;
} rules[] = {
    {"cuLaunchCooperativeKernelMultiDevice", ROLE_WORK, CALLS},
    {"cuLaunchCooperativeKernel", ROLE_LAUNCH_COOPERATIVE, CALLS},
    {"cuLaunchKernelEx", ROLE_LAUNCH_KERNEL_EX, CALLS},
    {"cuLaunchKernel", ROLE_LAUNCH_KERNEL, CALLS},
    {"cuGraphLaunch", ROLE_LAUNCH_GRAPH, CALLS},
    {"cuLaunch", ROLE_WORK, CALLS},
    /* The driver's call beneath stands for these, whose callbacks cost 0.26 us more a launch. */
    {"cudaLaunch", ROLE_WORK, FULL},
    {"cudaGraphLaunch", ROLE_WORK, CALLS},

    {"cuMemcpy", ROLE_WORK, CALLS},
    {"cuMemset", ROLE_WORK, CALLS},
    {"cuMemPrefetch", ROLE_OTHER, CALLS},
    {"cudaMemcpy", ROLE_WORK, CALLS},
    {"cudaMemset", ROLE_WORK, CALLS},
    {"cudaMemPrefetch", ROLE_OTHER, CALLS},

    {"cuCtxSynchronize", ROLE_OTHER, CALLS},
    {"cuStreamSynchronize", ROLE_OTHER, CALLS},
    {"cuEventSynchronize", ROLE_OTHER, CALLS},
    {"cudaDeviceSynchronize", ROLE_OTHER, CALLS},
    {"cudaThreadSynchronize", ROLE_OTHER, CALLS},
    {"cudaStreamSynchronize", ROLE_OTHER, CALLS},
    {"cudaEventSynchronize", ROLE_OTHER, CALLS},

    {"cuMemAllocAsync", ROLE_OTHER, CALLS},
    {"cuMemAllocFromPool", ROLE_OTHER, CALLS},
    {"cuMemAlloc", ROLE_ALLOCATE, CALLS},
    {"cuMemHostAlloc", ROLE_ALLOCATE, CALLS},
    {"cuMemFree", ROLE_OTHER, CALLS},
    {"cuMemCreate", ROLE_OTHER, CALLS},
    {"cuMemRelease", ROLE_OTHER, CALLS},
    {"cudaMallocAsync", ROLE_OTHER, CALLS},
    {"cudaMallocFromPool", ROLE_OTHER, CALLS},
    {"cudaMalloc", ROLE_ALLOCATE, CALLS},
    {"cudaHostAlloc", ROLE_ALLOCATE, CALLS},
    {"cudaFree", ROLE_OTHER, CALLS},

    {"cuProfilerStart", ROLE_PROFILER_START, FULL},
    {"cuProfilerStop", ROLE_PROFILER_STOP, FULL},
    {"cudaGetErrorName", ROLE_NO_RESULT, FULL},
    {"cudaGetErrorString", ROLE_NO_RESULT, FULL},
    {"cudaCreateChannelDesc", ROLE_NO_RESULT, FULL},
};

static struct call classify(const char *name)
{
    struct call call = {
        .name = keep_text(name),
        .level = FULL,
        .per_thread_stream = strstr(name, "_ptsz") != NULL,
    };

    for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
        if (strncmp(name, rule->prefix, strlen(rule->prefix)) == 0) {
            call.role = rule->role;
            call.level = rule->level;
            break;
        }
    }
    return call;
}

static bool learn_domain(CUpti_CallbackDomain domain)
{
    unsigned unnamed = 0;

    for (CUpti_CallbackId id = 1; id < CALLBACK_IDS_MAX && unnamed < UNNAMED_RUN_MAX; id++) {
        const char *name = NULL;
        CUptiResult result = cupti.GetCallbackName(domain, id, &name);

        if (result != CUPTI_ERROR_INVALID_PARAMETER && !cupti_check(result, "cuptiGetCallbackName"))
            return false;
        if (result != CUPTI_SUCCESS || !name || strncmp(name, "cu", strlen("cu")) != 0) {
            unnamed++;
            continue;
        }
        unnamed = 0;
        catalog[call_number(domain, id)] = classify(name);
        if (!catalog[call_number(domain, id)].name) {
            note_diagnostic("no memory for the names of CUDA's calls");
            return false;
        }
    }
    return true;
}

bool catalog_learn(void)
{
    return learn_domain(CUPTI_CB_DOMAIN_RUNTIME_API) && learn_domain(CUPTI_CB_DOMAIN_DRIVER_API);
}
