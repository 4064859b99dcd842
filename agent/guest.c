#include "agent/guest.h"

#include <dlfcn.h>
#include <stdatomic.h>

#include "agent/buffers.h"
#include "agent/callbacks.h"
#include "agent/catalog.h"
#include "agent/interpose.h"
#include "agent/launches.h"
#include "agent/notes.h"
#include "agent/tracer.h"

#define QUIET_NS (200 * NS_PER_MS)
#define DOMAINS_MAX 8

/* What the guest has turned on is kept in rows of ids: one for each callback domain, then these. */
enum {
    ROW_KINDS = DOMAINS_MAX,
    ROW_RUNTIME_RECORDS,
    ROW_DRIVER_RECORDS,
    ROW_COUNT,
};

static struct {
    atomic_bool enabled[ROW_COUNT][CALLBACK_IDS_MAX];
    _Atomic(CUpti_SubscriberHandle) subscriber;
    _Atomic(CUpti_CallbackFunc) callback;
    _Atomic(void *) callback_data;
    _Atomic(CUpti_BuffersCallbackRequestFunc) request;
    _Atomic(CUpti_BuffersCallbackCompleteFunc) complete;

    atomic_bool active;
    atomic_bool flushed;  /* since it last changed what it records */
    atomic_bool counting; /* it holds the hardware counters */
    atomic_bool
        own_buffers; /* it takes records through its subscription, out of the agent's sight */
    atomic_int buffers_out; /* of its own, in CUPTI's hands */
    atomic_int calls_in_progress;
    _Atomic int64_t last_call_ns;
} guest;

#define HOOKED_FUNCTIONS(X)                  \
    X(Subscribe)                             \
    X(Subscribe_v2)                          \
    X(Unsubscribe)                           \
    X(EnableCallback)                        \
    X(EnableDomain)                          \
    X(EnableAllDomains)                      \
    X(ActivityRegisterCallbacks)             \
    X(ActivityRegisterCallbacks_v2)          \
    X(ActivityRegisterTimestampCallback)     \
    X(ActivityConfigureUnifiedMemoryCounter) \
    X(ActivityEnable)                        \
    X(ActivityEnableAndDump)                 \
    X(ActivityEnableContext)                 \
    X(ActivityEnableRuntimeApi)              \
    X(ActivityEnableDriverApi)               \
    X(ActivityDisable)                       \
    X(ActivityDisableContext)                \
    X(ActivityFlushAll)                      \
    X(ProfilerInitialize)                    \
    X(ProfilerDeInitialize)                  \
    X(Finalize)

/* From cupti_profiler_target.h, whose parameters are only passed on here. */
CUptiResult cuptiProfilerInitialize(void *parameters);
CUptiResult cuptiProfilerDeInitialize(void *parameters);

#if CUPTI_API_VERSION < 130200
typedef void *CUpti_BuffersCallbackRequestFunc_v2, *CUpti_BuffersCallbackCompleteFunc_v2;
CUptiResult cuptiActivityRegisterCallbacks_v2(CUpti_SubscriberHandle subscriber,
                                              CUpti_BuffersCallbackRequestFunc_v2 request,
                                              CUpti_BuffersCallbackCompleteFunc_v2 complete);
#endif

static struct {
#define DECLARE_POINTER(name) __typeof__(cupti##name) *(name);
    HOOKED_FUNCTIONS(DECLARE_POINTER)
} real;

static void set_id(unsigned row, unsigned id, bool on)
{
    if (row < ROW_COUNT && id < CALLBACK_IDS_MAX)
        atomic_store_explicit(&guest.enabled[row][id], on, memory_order_release);
}

static void set_rows(unsigned first, unsigned count, bool on)
{
    for (unsigned row = first; row < first + count; row++)
        for (unsigned id = 0; id < CALLBACK_IDS_MAX; id++)
            set_id(row, id, on);
}

static bool row_is_clear(unsigned row)
{
    for (unsigned id = 0; id < CALLBACK_IDS_MAX; id++)
        if (atomic_load(&guest.enabled[row][id]))
            return false;
    return true;
}

static void begin_call(void)
{
    atomic_fetch_add(&guest.calls_in_progress, 1);
    tracer_step_aside();
}

static CUptiResult end_call(CUptiResult result)
{
    atomic_store(&guest.last_call_ns, monotonic_ns());
    atomic_fetch_sub(&guest.calls_in_progress, 1);
    return result;
}

/* Ends a call that turns records on or off. */
static CUptiResult end_switch(CUptiResult result, unsigned row, unsigned id, bool on)
{
    if (result == CUPTI_SUCCESS || !on)
        set_id(row, id, on);
    atomic_store(&guest.flushed, false);
    return end_call(result);
}

static CUptiResult end_subscribe(CUptiResult result, const CUpti_SubscriberHandle *subscriber,
                                 CUpti_CallbackFunc callback, void *data)
{
    if (result == CUPTI_SUCCESS) {
        atomic_store(&guest.callback_data, data);
        atomic_store(&guest.callback, callback);
        atomic_store(&guest.subscriber, *subscriber);
    }
    return end_call(result);
}

static void forget_subscriber(void)
{
    set_rows(0, DOMAINS_MAX, false);
    atomic_store(&guest.own_buffers, false);
    atomic_store(&guest.subscriber, NULL);
}

static CUptiResult hook_Subscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                                  void *data)
{
    begin_call();
    return end_subscribe(real.Subscribe(subscriber, on_callback, NULL), subscriber, callback, data);
}

static CUptiResult hook_Subscribe_v2(CUpti_SubscriberHandle *subscriber,
                                     CUpti_CallbackFunc callback, void *data,
                                     CUpti_SubscriberParams *parameters)
{
    begin_call();
    return end_subscribe(real.Subscribe_v2(subscriber, on_callback, NULL, parameters), subscriber,
                         callback, data);
}

static CUptiResult hook_Unsubscribe(CUpti_SubscriberHandle subscriber)
{
    begin_call();

    CUptiResult result = real.Unsubscribe(subscriber);
    if (result == CUPTI_SUCCESS)
        forget_subscriber();
    return end_call(result);
}

static CUptiResult hook_EnableCallback(uint32_t on, CUpti_SubscriberHandle subscriber,
                                       CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    begin_call();

    CUptiResult result = real.EnableCallback(on, subscriber, domain, id);
    if (result == CUPTI_SUCCESS && domain < DOMAINS_MAX)
        set_id(domain, id, on);
    return end_call(result);
}

static CUptiResult hook_EnableDomain(uint32_t on, CUpti_SubscriberHandle subscriber,
                                     CUpti_CallbackDomain domain)
{
    begin_call();

    CUptiResult result = real.EnableDomain(on, subscriber, domain);
    if (result == CUPTI_SUCCESS && domain < DOMAINS_MAX)
        set_rows(domain, 1, on);
    return end_call(result);
}

static CUptiResult hook_EnableAllDomains(uint32_t on, CUpti_SubscriberHandle subscriber)
{
    begin_call();

    CUptiResult result = real.EnableAllDomains(on, subscriber);
    if (result == CUPTI_SUCCESS)
        set_rows(0, DOMAINS_MAX, on);
    return end_call(result);
}

static CUptiResult hook_ActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                                  CUpti_BuffersCallbackCompleteFunc complete)
{
    if (!request || !complete)
        return real.ActivityRegisterCallbacks(request, complete);
    begin_call();
    atomic_store(&guest.complete, complete);
    atomic_store(&guest.request, request);
    return end_call(real.ActivityRegisterCallbacks(on_buffer_requested, on_buffer_completed));
}

static CUptiResult hook_ActivityRegisterCallbacks_v2(CUpti_SubscriberHandle subscriber,
                                                     CUpti_BuffersCallbackRequestFunc_v2 request,
                                                     CUpti_BuffersCallbackCompleteFunc_v2 complete)
{
    begin_call();
    atomic_store(&guest.own_buffers, true);
    return end_call(real.ActivityRegisterCallbacks_v2(subscriber, request, complete));
}

static CUptiResult hook_ActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock)
{
    begin_call();
    return end_call(real.ActivityRegisterTimestampCallback(clock));
}

static CUptiResult
hook_ActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *configs,
                                           uint32_t count)
{
    begin_call();
    return end_call(real.ActivityConfigureUnifiedMemoryCounter(configs, count));
}

static CUptiResult hook_ActivityEnable(CUpti_ActivityKind kind)
{
    begin_call();
    return end_switch(real.ActivityEnable(kind), ROW_KINDS, kind, true);
}

static CUptiResult hook_ActivityEnableAndDump(CUpti_ActivityKind kind)
{
    begin_call();
    return end_switch(real.ActivityEnableAndDump(kind), ROW_KINDS, kind, true);
}

static CUptiResult hook_ActivityEnableContext(CUcontext context, CUpti_ActivityKind kind)
{
    begin_call();
    return end_switch(real.ActivityEnableContext(context, kind), ROW_KINDS, kind, true);
}

static CUptiResult hook_ActivityEnableRuntimeApi(CUpti_CallbackId id, uint8_t on)
{
    begin_call();
    return end_switch(real.ActivityEnableRuntimeApi(id, on), ROW_RUNTIME_RECORDS, id, on);
}

static CUptiResult hook_ActivityEnableDriverApi(CUpti_CallbackId id, uint8_t on)
{
    begin_call();
    return end_switch(real.ActivityEnableDriverApi(id, on), ROW_DRIVER_RECORDS, id, on);
}

static CUptiResult hook_ActivityDisable(CUpti_ActivityKind kind)
{
    begin_call();
    if (kind == CUPTI_ACTIVITY_KIND_RUNTIME)
        set_rows(ROW_RUNTIME_RECORDS, 1, false);
    if (kind == CUPTI_ACTIVITY_KIND_DRIVER)
        set_rows(ROW_DRIVER_RECORDS, 1, false);
    return end_switch(real.ActivityDisable(kind), ROW_KINDS, kind, false);
}

static CUptiResult hook_ActivityDisableContext(CUcontext context, CUpti_ActivityKind kind)
{
    begin_call();
    return end_switch(real.ActivityDisableContext(context, kind), ROW_KINDS, kind, false);
}

/* A flush alone is no reason to step aside. */
static CUptiResult hook_ActivityFlushAll(uint32_t flags)
{
    atomic_fetch_add(&guest.calls_in_progress, 1);

    CUptiResult result = real.ActivityFlushAll(flags);
    if (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED)
        atomic_store(&guest.flushed, true);
    return end_call(result);
}

static CUptiResult hook_ProfilerInitialize(void *parameters)
{
    begin_call();

    CUptiResult result = real.ProfilerInitialize(parameters);
    if (result == CUPTI_SUCCESS)
        atomic_store(&guest.counting, true);
    return end_call(result);
}

static CUptiResult hook_ProfilerDeInitialize(void *parameters)
{
    begin_call();
    atomic_store(&guest.counting, false);
    return end_call(real.ProfilerDeInitialize(parameters));
}

static CUptiResult hook_Finalize(void)
{
    begin_call();
    buffers_set_unreadable(true);

    CUptiResult result = real.Finalize();
    if (result == CUPTI_SUCCESS) {
        forget_subscriber();
        set_rows(0, ROW_COUNT, false);
        atomic_store(&guest.counting, false);
        atomic_store(&guest.flushed, true);
        launches_request_new_ids();
    }
    return end_call(result);
}

void guest_watch(void)
{
#define DESCRIBE_HOOK(name) \
    {"cupti" #name, (real.name = dlsym(cupti.handle, "cupti" #name)), hook_##name},
    const struct hook hooks[] = {HOOKED_FUNCTIONS(DESCRIBE_HOOK)};

    dlerror(); /* an older CUPTI lacks some of these */
    if (!interpose_exports(hooks, ARRAY_SIZE(hooks)) ||
        !interpose_imports(hooks, ARRAY_SIZE(hooks), false))
        note_diagnostic("cannot watch for other profilers, which may find CUPTI taken");
}

void guest_set_active(bool active)
{
    atomic_store(&guest.active, active);
}

/* Until it has its records, a flush by the agent could hand them over at a time it does not expect.
 */
bool guest_is_done(void)
{
    return atomic_load(&guest.calls_in_progress) == 0 && !atomic_load(&guest.counting) &&
           !atomic_load(&guest.own_buffers) &&
           monotonic_ns() - atomic_load(&guest.last_call_ns) >= QUIET_NS &&
           (atomic_load(&guest.flushed) || atomic_load(&guest.buffers_out) <= 0) &&
           row_is_clear(ROW_KINDS) && row_is_clear(ROW_RUNTIME_RECORDS) &&
           row_is_clear(ROW_DRIVER_RECORDS) && row_is_clear(CUPTI_CB_DOMAIN_RUNTIME_API) &&
           row_is_clear(CUPTI_CB_DOMAIN_DRIVER_API);
}

CUpti_SubscriberHandle guest_subscriber(void)
{
    return atomic_load(&guest.subscriber);
}

bool guest_wants_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    /* The agent enables nothing outside the table, so such a callback can only be the guest's. */
    if (domain >= DOMAINS_MAX || id >= CALLBACK_IDS_MAX)
        return guest_subscriber() != NULL;
    return atomic_load_explicit(&guest.enabled[domain][id], memory_order_acquire);
}

void guest_forward_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    CUpti_CallbackFunc callback = atomic_load_explicit(&guest.callback, memory_order_acquire);

    if (callback && guest_wants_callback(domain, id))
        callback(atomic_load(&guest.callback_data), domain, id, data);
}

bool guest_forward_request(uint8_t **records, size_t *size, size_t *max_records)
{
    CUpti_BuffersCallbackRequestFunc request = atomic_load(&guest.request);

    if (!request || !atomic_load(&guest.active))
        return false;
    request(records, size, max_records);
    if (*records)
        atomic_fetch_add(&guest.buffers_out, 1);
    return true;
}

void guest_forward_completion(CUcontext context, uint32_t stream, uint8_t *records, size_t size,
                              size_t used)
{
    CUpti_BuffersCallbackCompleteFunc complete = atomic_load(&guest.complete);

    if (complete) {
        complete(context, stream, records, size, used);
        atomic_fetch_sub(&guest.buffers_out, 1);
    }
}
