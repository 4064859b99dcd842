/*
 * The floor: an injected CUPTI client that asks for what level `calls` records, and only counts.
 * It takes calls the usual way, as CUPTI's records of the runtime's and the driver's. At exit it
 * prints "floor kernels N". FLOOR holds words that vary what it asks for:
 *
 *   no-calls  driver-only  callbacks     how API calls are taken; by default as activity records
 *   no-memory  whole  zeroed  shared     MEMORY2 off; whole graphs; two attributes of the buffers
 *   small  large                         16 KiB or 8 MiB buffers, for 1 MiB
 */
#include <cupti.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/catalog.h"
#include "agent/notes.h"
#include "agent/settings.h"

#define TRY(function, ...) require(CUPTI_TRY(function, __VA_ARGS__))

EXPORTED int InitializeInjection(void);

static const char *words;
static size_t buffer_size = MIB;
static atomic_ullong kernels;

static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static void *pool; /* each free buffer starts with the address of the next */

static bool has(const char *word)
{
    return strstr(words, word) != NULL;
}

static void require(bool ok)
{
    if (!ok)
        abort();
}

static void lend(uint8_t **buffer, size_t *size, size_t *max_records)
{
    pthread_mutex_lock(&pool_lock);
    void **free_buffer = pool;
    if (free_buffer) {
        pool = *free_buffer;
        *free_buffer = NULL;
    }
    pthread_mutex_unlock(&pool_lock);
    *buffer = free_buffer ? (uint8_t *)free_buffer : calloc(1, buffer_size);
    *size = buffer_size;
    *max_records = 0;
}

static void count(CUcontext context UNUSED, uint32_t stream UNUSED, uint8_t *buffer,
                  size_t size UNUSED, size_t used)
{
    unsigned long long seen = 0;

    for (CUpti_Activity *record = NULL;
         cupti.ActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;)
        seen += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    kernels += seen;
    if (has("zeroed"))
        memset(buffer, 0, used);
    pthread_mutex_lock(&pool_lock);
    *(void **)buffer = pool;
    pool = buffer;
    pthread_mutex_unlock(&pool_lock);
}

static void ignore(void *data UNUSED, CUpti_CallbackDomain domain UNUSED,
                   CUpti_CallbackId id UNUSED, const void *details UNUSED)
{
}

static void report(void)
{
    TRY(ActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    printf("floor kernels %llu\n", (unsigned long long)kernels);
}

static void set_attribute(CUpti_ActivityAttribute attribute, uint8_t value)
{
    size_t size = sizeof(value);

    TRY(ActivitySetAttribute, attribute, &size, &value);
}

static void enable_call(CUpti_SubscriberHandle subscriber, unsigned call)
{
    bool driver = call_domain(call) == CUPTI_CB_DOMAIN_DRIVER_API;
    CUptiResult (*enable_records)(CUpti_CallbackId, uint8_t) = dlsym(
        cupti.handle, driver ? "cuptiActivityEnableDriverApi" : "cuptiActivityEnableRuntimeApi");

    require(enable_records);
    if (has("no-calls") || (has("driver-only") && !driver))
        return;
    if (has("callbacks"))
        TRY(EnableCallback, 1, subscriber, call_domain(call), call_id(call));
    else if (enable_records(call_id(call), 1) != CUPTI_SUCCESS)
        fprintf(stderr, "floor: CUPTI has no records of %s\n", catalog[call].name);
}

int InitializeInjection(void)
{
    CUpti_SubscriberHandle subscriber;

    words = settings_variable("FLOOR") ?: "";
    buffer_size = has("small") ? 16 * KIB : has("large") ? 8 * MIB : MIB;
    notes_set_verbosity(VERBOSITY_WARN);
    require(cupti_load(settings_variable("WARPLINE_CUPTI") ?: "") && catalog_learn());
    TRY(Subscribe, &subscriber, ignore, NULL);
    set_attribute(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, !has("shared"));
    set_attribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, has("zeroed"));
    TRY(ActivityRegisterCallbacks, lend, count);

    TRY(ActivityEnable, CUPTI_ACTIVITY_KIND_MEMCPY);
    TRY(ActivityEnable, CUPTI_ACTIVITY_KIND_MEMCPY2);
    TRY(ActivityEnable, CUPTI_ACTIVITY_KIND_MEMSET);
    TRY(ActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    if (!has("no-memory"))
        TRY(ActivityEnable, CUPTI_ACTIVITY_KIND_MEMORY2);
    if (has("whole"))
        TRY(ActivityEnable, CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
    for (unsigned call = 0; call < CALLS_MAX; call++)
        if (catalog[call].name &&
            (catalog[call].level == WL__LEVEL__LEVEL_CALLS || catalog[call].role == ROLE_WORK))
            enable_call(subscriber, call);
    atexit(report);
    return 1;
}
