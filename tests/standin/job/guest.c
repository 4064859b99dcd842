/* A second profiler in the job, which uses CUPTI as torch.profiler and JAX's do. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/standin/job/job.h"

#define GUEST_BUFFER_BYTES (64 * KIB)

/* Weak, for the build of playjob that is not linked with CUPTI. */
#pragma weak cuptiSubscribe
#pragma weak cuptiUnsubscribe
#pragma weak cuptiEnableCallback
#pragma weak cuptiActivityRegisterCallbacks
#pragma weak cuptiActivityRegisterTimestampCallback
#pragma weak cuptiActivityEnable
#pragma weak cuptiActivityDisable
#pragma weak cuptiActivityFlushAll
#pragma weak cuptiActivityGetNextRecord
#pragma weak cuptiFinalize

/* The library to look functions up in, or NULL to call them through the GOT. */
static void *library;
static CUpti_SubscriberHandle subscriber;
static atomic_ullong kernels_seen, callbacks_seen;

#define CUPTI(function, ...)                                                     \
    (library ? ((__typeof__(&(function)))dlsym(library, #function))(__VA_ARGS__) \
             : function(__VA_ARGS__))

static void on_callback(UNUSED void *userdata, UNUSED CUpti_CallbackDomain domain,
                        UNUSED CUpti_CallbackId id, UNUSED const void *data)
{
    callbacks_seen++;
}

static void on_request(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = checked(malloc(GUEST_BUFFER_BYTES));
    *size = GUEST_BUFFER_BYTES;
    *max_records = 0;
}

static void on_complete(UNUSED CUcontext context, UNUSED uint32_t stream, uint8_t *buffer,
                        UNUSED size_t size, size_t used)
{
    CUpti_Activity *record = NULL;

    while (CUPTI(cuptiActivityGetNextRecord, buffer, used, &record) == CUPTI_SUCCESS)
        kernels_seen += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    free(buffer);
}

static uint64_t own_clock(void)
{
    return monotonic_ns();
}

static bool has_form(const struct step *step, const char *form)
{
    return step->form && strcmp(step->form, form) == 0;
}

static void watch_launches(bool on)
{
    CUPTI(cuptiEnableCallback, on, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API,
          CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000);
}

static void register_through_subscription(void)
{
    CUptiResult (*register_v2)(void *, void *, void *) =
        dlsym(library, "cuptiActivityRegisterCallbacks_v2");

    register_v2(subscriber, on_request, on_complete);
}

static void run_guest_start(const struct step *step)
{
    bool by_dlsym = has_form(step, "dlsym") || has_form(step, "v2");

    library = by_dlsym ? dlopen("libcupti.so.13", RTLD_NOW) : NULL;
    if (by_dlsym ? !library : !cuptiFinalize)
        step_fail(step, "the guest has no CUPTI");
    kernels_seen = callbacks_seen = 0;
    if (!subscriber)
        printf("guest_subscribed %d\n", CUPTI(cuptiSubscribe, &subscriber, on_callback, NULL));
    if (!subscriber)
        return;
    if (!by_dlsym)
        cuptiActivityRegisterTimestampCallback(own_clock);
    if (has_form(step, "v2"))
        register_through_subscription();
    CUPTI(cuptiActivityRegisterCallbacks, on_request, on_complete);
    CUPTI(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    watch_launches(true);
}

static void run_guest_stop(const struct step *step)
{
    if (subscriber) {
        streams_drain();
        watch_launches(false);
        CUPTI(cuptiActivityDisable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
        CUPTI(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
        if (has_form(step, "finalize"))
            CUPTI(cuptiFinalize, );
        else if (!has_form(step, "keep"))
            CUPTI(cuptiUnsubscribe, subscriber);
    }
    if (!has_form(step, "keep"))
        subscriber = NULL;
    printf("guest_saw kernels=%llu callbacks=%llu\n", (unsigned long long)kernels_seen,
           (unsigned long long)callbacks_seen);
}

const struct command guest_commands[] = {
    {.name = "guest_start", .run = run_guest_start, .bare = "form"},
    {.name = "guest_stop", .run = run_guest_stop, .bare = "form"},
    {0},
};
