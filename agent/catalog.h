/*
 * The CUDA API calls that the loaded CUPTI knows, and what each means to the agent.
 *
 * Calls are chosen by name, so that one agent covers calls newer than its headers. The catalog is
 * written once, before any callback is enabled, and only read after that.
 */
#pragma once

#include "agent/cupti_library.h"
#include "proto/batch.pb-c.h"

#define CALLBACK_IDS_MAX 2048
#define CALLS_MAX (2 * CALLBACK_IDS_MAX)

enum call_role {
    ROLE_OTHER,
    ROLE_NO_RESULT, /* it returns something other than an error code */
    ROLE_ALLOCATE,  /* slow enough that taking its stack does not show */
    ROLE_PROFILER_START,
    ROLE_PROFILER_STOP,
    /* The rest queue GPU work. For the driver's launches, the parameters name the stream. */
    ROLE_WORK,
    ROLE_LAUNCH_KERNEL,
    ROLE_LAUNCH_KERNEL_EX,
    ROLE_LAUNCH_COOPERATIVE,
    ROLE_LAUNCH_GRAPH,
};

struct call {
    const char *name; /* NULL if there is no such call */
    uint8_t role;     /* enum call_role */
    uint8_t level;    /* the lowest Wl__Level that records it */
    bool per_thread_stream;
};

/* Runtime calls by callback id, then driver calls. */
extern struct call catalog[CALLS_MAX];

bool catalog_learn(void);

static inline unsigned call_number(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    return domain == CUPTI_CB_DOMAIN_DRIVER_API ? CALLBACK_IDS_MAX + id : id;
}

static inline CUpti_CallbackDomain call_domain(unsigned number)
{
    return number >= CALLBACK_IDS_MAX ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API;
}

static inline CUpti_CallbackId call_id(unsigned number)
{
    return number % CALLBACK_IDS_MAX;
}
