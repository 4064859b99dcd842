#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/standin/cupti/internal.h"
#include "tests/standin/words.h"

struct driver *driver;
_Thread_local int flush_forbidden;

void crash(const char *why)
{
    fprintf(stderr, "stand-in CUPTI: %s\n", why);
    abort();
}

static void finalize(void)
{
    callbacks_reset();
    activity_reset();
    buffers_reset();
}

static void fail_fatally(void)
{
    CUpti_StateData state = {.notification = {CUPTI_ERROR_HARDWARE, "a scripted fatal error"}};

    callbacks_notify(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &state);
    finalize();
}

static void attach(void)
{
    static const struct tracer tracer = {
        .notify = callbacks_notify,
        .enabled_kinds = activity_enabled_kinds,
        .record = activity_record,
        .release = buffers_release,
        .clock_stepped = buffers_clock_stepped,
        .drop = buffers_drop,
        .fail_fatally = fail_fatally,
        .stop = buffers_stop,
    };

    driver = dlsym(RTLD_DEFAULT, DRIVER_SYMBOL);
    if (!driver)
        return;
    buffers_set_per_thread(driver->cupti_version >= 130000);
    driver->tracer = &tracer;
}

CUptiResult gate_enter(const char *function, bool needs_driver)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, attach);
    if (!driver)
        return needs_driver ? CUPTI_ERROR_UNKNOWN : CUPTI_SUCCESS;
    if (driver->forked)
        crash("called in a forked child");
    if (driver->exiting_thread && driver->exiting_thread != gettid())
        crash("called from another thread after the exit handlers");
    return driver->fault(function);
}

EXPORTED CUptiResult cuptiFinalize(void)
{
    ENTER();
    finalize();
    return CUPTI_SUCCESS;
}

EXPORTED CUptiResult cuptiGetVersion(uint32_t *version)
{
    ENTER_WITHOUT_DRIVER();
    *version = driver ? driver->cupti_version : CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

EXPORTED CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
    static const char *const names[] = {
#include "results.inc"
    };
    const char *name = words_name(&(struct words){names, ARRAY_SIZE(names)}, result);

    ENTER_WITHOUT_DRIVER();
    *str = name ? name : "<unknown>";
    return name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

EXPORTED CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid,
                                          const char **name)
{
    bool runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;

    ENTER_WITHOUT_DRIVER();
    *name = NULL;
    if (runtime || domain == CUPTI_CB_DOMAIN_DRIVER_API)
        *name = words_name(runtime ? &runtime_call_words : &driver_call_words, cbid);
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

EXPORTED CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
    ENTER_WITHOUT_DRIVER();
    *timestamp = activity_timestamp();
    return CUPTI_SUCCESS;
}

EXPORTED CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream,
                                        UNUSED uint8_t perThreadStream, uint32_t *streamId)
{
    ENTER();
    if (!stream && !context)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *streamId = stream ? stream->id : DEFAULT_STREAM_ID;
    return CUPTI_SUCCESS;
}
