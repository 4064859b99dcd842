#include "tests/standin/words.h"

#include <string.h>

#include "common/util.h"

#define WORDS(list, ...)                                     \
    static const char *const list##_names[] = {__VA_ARGS__}; \
    const struct words list = {list##_names, ARRAY_SIZE(list##_names)}

/* Each list is in the order of its enum in cupti_activity.h. */
WORDS(copy_words, "unknown", "h2d", "d2h", "h2a", "a2h", "a2a", "a2d", "d2a", "d2d", "h2h", "p2p");
WORDS(memory_words, "unknown", "pageable", "pinned", "device", "array", "managed", "device_static",
      "managed_static");
WORDS(um_words, "unknown", "h2d", "d2h", "cpu_fault", "gpu_fault", "thrashing", "throttling",
      "remote_map", "d2d");
WORDS(access_words, "unknown", "read", "write", "atomic", "prefetch");
WORDS(migration_cause_words, "unknown", "user", "coherence", "prefetch", "eviction",
      "access_counters");
WORDS(remote_map_cause_words, "unknown", "coherence", "thrashing", "policy", "out_of_memory",
      "eviction");

static const char *const runtime_calls[] = {
    "INVALID",
#include "runtime_calls.inc"
};
const struct words runtime_call_words = {runtime_calls, ARRAY_SIZE(runtime_calls)};

static const char *const driver_calls[] = {
    "INVALID",
#include "driver_calls.inc"
};
const struct words driver_call_words = {driver_calls, ARRAY_SIZE(driver_calls)};

int words_find(const struct words *words, const char *name)
{
    for (size_t i = 0; i < words->count; i++) {
        if (words->names[i] && strcmp(words->names[i], name) == 0)
            return (int)i;
    }
    return -1;
}

const char *words_name(const struct words *words, size_t value)
{
    return value < words->count ? words->names[value] : NULL;
}

const struct words *um_flag_words(CUpti_ActivityUnifiedMemoryCounterKind kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT:
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT:
        return &access_words;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_REMOTE_MAP:
        return &remote_map_cause_words;
    default:
        return &migration_cause_words;
    }
}
