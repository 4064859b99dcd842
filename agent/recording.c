#include "agent/recording.h"

#include <stdatomic.h>

#include "agent/catalog.h"
#include "agent/guest.h"
#include "agent/launches.h"
#include "agent/notes.h"

#define GPU WL__LEVEL__LEVEL_GPU
#define CALLS WL__LEVEL__LEVEL_CALLS

/* Copies and memsets stay on with kernels: before 13.3, CUPTI leaks for graphs without them. */
static struct kind {
    CUpti_ActivityKind kind;
    Wl__Level level;
    bool enabled;
} kinds[] = {
    {.kind = CUPTI_ACTIVITY_KIND_DEVICE, .level = WL__LEVEL__LEVEL_STANDBY},
    {.kind = CUPTI_ACTIVITY_KIND_MEMCPY, .level = GPU},
    {.kind = CUPTI_ACTIVITY_KIND_MEMCPY2, .level = GPU},
    {.kind = CUPTI_ACTIVITY_KIND_MEMSET, .level = GPU},
    {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .level = GPU},
    {.kind = CUPTI_ACTIVITY_KIND_MEMORY2, .level = CALLS},
};

static struct watch {
    CUpti_CallbackDomain domain;
    CUpti_CallbackId id;
    Wl__Level level;
    bool enabled;
} watches[] = {
    {.domain = CUPTI_CB_DOMAIN_STATE, .id = CUPTI_CBID_STATE_FATAL_ERROR},
    {.domain = CUPTI_CB_DOMAIN_RESOURCE, .id = CUPTI_CBID_RESOURCE_CU_INIT_FINISHED},
    {.domain = CUPTI_CB_DOMAIN_RESOURCE, .id = CUPTI_CBID_RESOURCE_CONTEXT_CREATED},
    {.domain = CUPTI_CB_DOMAIN_RESOURCE, .id = CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING},
    {.domain = CUPTI_CB_DOMAIN_RESOURCE,
     .id = CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
     .level = CALLS},
};

static const CUpti_ActivityUnifiedMemoryCounterKind counters[] = {
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH,
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD,
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT,
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT,
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_THRASHING,
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_THROTTLING,
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_REMOTE_MAP,
};

static atomic_bool calls_wanted[CALLS_MAX];
static bool graphs_enabled, unified_enabled, unified_failed;
static _Atomic Wl__Level recorded_level;
/* The latest time in which nothing was recorded. */
static _Atomic int64_t paused_from_ns, paused_until_ns = INT64_MAX;

static bool set_kind(CUpti_ActivityKind kind, bool *enabled, bool wanted)
{
    if (*enabled == wanted)
        return true;
    *enabled = wanted;
    return wanted ? CUPTI_TRY(ActivityEnable, kind) : CUPTI_TRY(ActivityDisable, kind);
}

static bool set_callback(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
                         CUpti_CallbackId id, bool wanted)
{
    if (guest_wants_callback(domain, id))
        return true;

    CUptiResult result = cupti.EnableCallback(wanted, subscriber, domain, id);
    /* An older CUPTI lacks some callbacks, and names some calls that it cannot trace. */
    return result == CUPTI_ERROR_INVALID_PARAMETER || cupti_check(result, "cuptiEnableCallback");
}

static CUptiResult enable_unified(void)
{
    CUpti_ActivityUnifiedMemoryCounterConfig configs[ARRAY_SIZE(counters)];

    for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
        configs[i] = (CUpti_ActivityUnifiedMemoryCounterConfig){
            .scope = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
            .kind = counters[i],
            .enable = 1,
        };

    CUptiResult result = cupti.ActivityConfigureUnifiedMemoryCounter(configs, ARRAY_SIZE(configs));
    if (result != CUPTI_SUCCESS)
        return result;
    return cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
}

/* Where unified memory cannot be traced, as on Arm, only it is given up. */
static bool set_unified(bool wanted)
{
    if (!wanted)
        return set_kind(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER, &unified_enabled, false);
    if (unified_enabled || unified_failed)
        return true;

    CUptiResult result = enable_unified();
    unified_enabled = result == CUPTI_SUCCESS;
    unified_failed = !unified_enabled;
    if (unified_failed)
        note_diagnostic("unified memory is not traced: CUPTI answered %s (%d)",
                        cupti_result_name(result), result);
    return true;
}

static bool apply_kinds(const struct recording *wanted)
{
    bool ok = true;

    for (struct kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++)
        ok &= set_kind(kind->kind, &kind->enabled, wanted->level >= kind->level);
    ok &= set_kind(CUPTI_ACTIVITY_KIND_GRAPH_TRACE, &graphs_enabled, wanted->whole_graphs);
    ok &= set_unified(wanted->level >= GPU && wanted->cuda_is_up);
    return ok;
}

static bool wants_call(const struct recording *wanted, const struct call *call)
{
    bool switches = call->role == ROLE_PROFILER_START || call->role == ROLE_PROFILER_STOP;

    return call->name && (wanted->level >= call->level || (switches && wanted->watch_profiler));
}

static bool apply_watches(CUpti_SubscriberHandle subscriber, const struct recording *wanted)
{
    bool ok = true;

    for (struct watch *watch = watches; watch < watches + ARRAY_SIZE(watches); watch++) {
        bool on = wanted->watch_lifecycle && wanted->level >= watch->level;

        if (watch->enabled != on)
            ok &= set_callback(subscriber, watch->domain, watch->id, on);
        watch->enabled = on;
    }
    return ok;
}

/*
 * It turns no callback off, since a thread may be in the call: see vacancy.h. Those of level
 * `calls` stay on for good, and cost nothing measurable.
 */
static bool apply_calls(CUpti_SubscriberHandle subscriber, const struct recording *wanted)
{
    static struct recording applied;

    if (wanted->level == applied.level && wanted->watch_profiler == applied.watch_profiler)
        return true;
    applied = *wanted;
    for (unsigned call = 0; call < CALLS_MAX; call++) {
        bool on = wants_call(wanted, &catalog[call]);

        if (recording_wants_callback(call) == on)
            continue;
        atomic_store(&calls_wanted[call], on);
        /* One failure is enough to tell of: the tracer stands down after it. */
        if (on && !set_callback(subscriber, call_domain(call), call_id(call), true))
            return false;
    }
    return true;
}

/* Kinds go on before calls are recorded and off after, so every launch seen gets its record. */
bool recording_apply(CUpti_SubscriberHandle subscriber, const struct recording *wanted)
{
    Wl__Level previous = atomic_exchange(&recorded_level, wanted->level);
    bool ok = true;

    if (wanted->level >= GPU && previous < GPU)
        atomic_store(&paused_until_ns, wall_ns());
    if (wanted->level >= previous)
        ok &= apply_kinds(wanted);
    ok &= apply_watches(subscriber, wanted) && apply_calls(subscriber, wanted);
    if (wanted->level < previous)
        ok &= apply_kinds(wanted);
    if (wanted->level < GPU && previous >= GPU) {
        atomic_store(&paused_from_ns, wall_ns());
        atomic_store(&paused_until_ns, INT64_MAX);
        launches_request_forget();
    }
    return ok;
}

bool recording_drop_callback(CUpti_SubscriberHandle subscriber, unsigned call)
{
    return recording_wants_callback(call) ||
           set_callback(subscriber, call_domain(call), call_id(call), false);
}

bool recording_flush(bool forced)
{
    static int64_t flushed_ns;
    int64_t now = wall_ns();
    size_t dropped = 0;

    if (!CUPTI_TRY(ActivityFlushAll, forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0) ||
        !CUPTI_TRY(ActivityGetNumDroppedRecords, NULL, 0, &dropped))
        return false;
    if (dropped > 0) {
        note_loss(WL__LOSS_CAUSE__LOSS_CAUSE_CUPTI_DROPPED, WL__CATEGORY__CATEGORY_NONE, dropped,
                  flushed_ns ? flushed_ns : now, now);
        launches_request_forget();
    }
    flushed_ns = now;
    return true;
}

bool recording_has_call(unsigned call)
{
    return atomic_load_explicit(&recorded_level, memory_order_relaxed) >= catalog[call].level;
}

bool recording_wants_callback(unsigned call)
{
    return atomic_load_explicit(&calls_wanted[call], memory_order_relaxed);
}

bool recording_was_paused(int64_t time_ns)
{
    return time_ns >= atomic_load(&paused_from_ns) && time_ns < atomic_load(&paused_until_ns);
}
