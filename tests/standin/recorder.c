/*
 * An injection library that writes what a real CUPTI reports as a playjob script.
 * It shares no code with the agent.
 */
#include <cupti.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <nvtx3/nvToolsExt.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/standin/recorder_script.h"
#include "tests/standin/words.h"

#define BUFFER_BYTES MIB
#define UM_KIND(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_##name

static void *cupti;

#define CUPTI(function, ...) ((__typeof__(&(function)))dlsym(cupti, #function))(__VA_ARGS__)
#define MUST(function, ...) require(CUPTI(function, __VA_ARGS__) == CUPTI_SUCCESS, #function)

static const char *word(const struct words *words, size_t value)
{
    return words_name(words, value) ? words_name(words, value) : "unknown";
}

#define WORK(record)                                                                    \
    ((struct entry){ENTRY_WORK, (record)->start, (record)->end,                         \
                    .correlation = (record)->correlationId, .graph = (record)->graphId, \
                    .gpu = (record)->deviceId, .context = (record)->contextId,          \
                    .stream = (record)->streamId})
#define NODE(record) ((uint32_t)(record)->graphNodeId)

static void add_kernel(const CUpti_ActivityKernel10 *kernel)
{
    script_add(WORK(kernel),
               "kernel name=%s grid=%d,%d,%d block=%d,%d,%d registers=%u static_shared=%d "
               "dynamic_shared=%d node=%u",
               script_escape(kernel->name), kernel->gridX, kernel->gridY, kernel->gridZ,
               kernel->blockX, kernel->blockY, kernel->blockZ, kernel->registersPerThread,
               kernel->staticSharedMemory, kernel->dynamicSharedMemory, NODE(kernel));
}

#define COPY_FORMAT "memcpy kind=%s bytes=%" PRIu64 " src=%s dst=%s node=%u"
#define COPY_VALUES(copy)                                                                     \
    word(&copy_words, (copy)->copyKind), (copy)->bytes, word(&memory_words, (copy)->srcKind), \
        word(&memory_words, (copy)->dstKind), NODE(copy)

static void add_copy(const CUpti_ActivityMemcpy6 *copy)
{
    script_add(WORK(copy), COPY_FORMAT, COPY_VALUES(copy));
}

static void add_peer_copy(const CUpti_ActivityMemcpyPtoP4 *copy)
{
    script_add(WORK(copy), COPY_FORMAT " src_gpu=%u dst_gpu=%u", COPY_VALUES(copy),
               copy->srcDeviceId, copy->dstDeviceId);
}

static void add_memset(const CUpti_ActivityMemset4 *fill)
{
    script_add(WORK(fill), "memset bytes=%" PRIu64 " value=%u memory=%s node=%u", fill->bytes,
               fill->value, word(&memory_words, fill->memoryKind), NODE(fill));
}

/* Program counters mean nothing in another process, so they are left out. */
static void add_memory(const CUpti_ActivityMemory4 *memory)
{
    bool freed = memory->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;

    script_add((struct entry){ENTRY_WORK, memory->timestamp, memory->timestamp,
                              .correlation = memory->correlationId, .gpu = memory->deviceId,
                              .context = memory->contextId},
               "%s address=0x%" PRIx64 " bytes=%" PRIu64 " memory=%s pc=0",
               freed ? "free" : "alloc", memory->address, memory->bytes,
               word(&memory_words, memory->memoryKind));
}

static void add_um(const CUpti_ActivityUnifiedMemoryCounter3 *um)
{
    const struct words *flags = um_flag_words(um->counterKind);
    bool on_cpu = um->counterKind == UM_KIND(CPU_PAGE_FAULT_COUNT);
    const char *value = on_cpu ? "pc" : flags == &access_words ? "groups" : "bytes";

    script_add((struct entry){ENTRY_UM, um->start,
                              .end = on_cpu || um->end < um->start ? um->start : um->end},
               "um kind=%s address=0x%" PRIx64 " %s=%" PRIu64
               " %s=%s src_gpu=%u dst_gpu=%u gpus=%u",
               word(&um_words, um->counterKind), um->address, value, on_cpu ? 0 : um->value,
               flags == &access_words ? "access" : "cause", word(flags, um->flags), um->srcId,
               um->dstId, um->counterKind == UM_KIND(THRASHING) ? um->srcId : 0);
}

/* The UUID is left out: it names one physical card. */
static void add_device(const CUpti_ActivityDevice5 *device)
{
    static atomic_ullong seen;
    unsigned long long bit = 1ULL << device->id % 64;

    if (!(atomic_fetch_or(&seen, bit) & bit))
        script_add((struct entry){ENTRY_DEVICE, .start = device->id},
                   "device name=%s cc=%u.%u bytes=%" PRIu64, script_escape(device->name),
                   device->computeCapabilityMajor, device->computeCapabilityMinor,
                   device->globalMemorySize);
}

static void add_call(const CUpti_ActivityAPI *call)
{
    static const char *const kept[] = {"Launch", "Memcpy", "Memset",    "Synchronize",
                                       "Malloc", "Free",   "HostAlloc", "Prefetch"};
    const char *name = word(&runtime_call_words, call->cbid);

    for (size_t i = 0; i < ARRAY_SIZE(kept); i++) {
        if (strstr(name, kept[i])) {
            script_add((struct entry){ENTRY_CALL, call->start, call->end,
                                      .correlation = call->correlationId, .thread = call->threadId},
                       "%s result=%u", name, call->returnValue);
            return;
        }
    }
}

#define RECORD_KINDS(X)              \
    X(CONCURRENT_KERNEL, add_kernel) \
    X(MEMCPY, add_copy)              \
    X(MEMCPY2, add_peer_copy)        \
    X(MEMSET, add_memset)            \
    X(MEMORY2, add_memory)           \
    X(RUNTIME, add_call)

static void on_request(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = calloc(1, BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *max_records = 0;
    require(*buffer, "allocating");
}

static void on_complete(UNUSED CUcontext context, UNUSED uint32_t stream, uint8_t *buffer,
                        UNUSED size_t size, size_t used)
{
    CUpti_Activity *record = NULL;

    while (CUPTI(cuptiActivityGetNextRecord, buffer, used, &record) == CUPTI_SUCCESS) {
#define ADD(name, function)                         \
    if (record->kind == CUPTI_ACTIVITY_KIND_##name) \
        function((const void *)record);
        RECORD_KINDS(ADD)
        ADD(UNIFIED_MEMORY_COUNTER, add_um)
        ADD(DEVICE, add_device)
    }
    free(buffer);
}

static void on_init_finished(UNUSED void *userdata, UNUSED CUpti_CallbackDomain domain,
                             UNUSED CUpti_CallbackId id, UNUSED const void *data)
{
    CUpti_ActivityUnifiedMemoryCounterConfig counters[UM_KIND(COUNT) - 1];

    for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
        counters[i] = (CUpti_ActivityUnifiedMemoryCounterConfig){
            CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_SINGLE_DEVICE, i + 1, 0, 1};
    if (CUPTI(cuptiActivityConfigureUnifiedMemoryCounter, counters, ARRAY_SIZE(counters)) ||
        CUPTI(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER))
        fputs("recorder: unified memory cannot be traced here\n", stderr);
}

static void finish(void)
{
    uint32_t version = 0;
    size_t dropped = 0;

    CUPTI(cuptiActivityEnableAndDump, CUPTI_ACTIVITY_KIND_DEVICE);
    MUST(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    MUST(cuptiActivityGetNumDroppedRecords, NULL, 0, &dropped);
    MUST(cuptiGetVersion, &version);
    require(dropped == 0, "keeping every record");
    script_close(version);
}

EXPORTED int InitializeInjection(void);
int InitializeInjection(void)
{
    const char *library = getenv("RECORDER_CUPTI");
    CUpti_SubscriberHandle subscriber;

    script_open(getenv("RECORDER_OUTPUT"));
    cupti = dlopen(library ? library : "libcupti.so.13", RTLD_NOW);
    require(cupti, "loading libcupti.so.13 or $RECORDER_CUPTI");
    MUST(cuptiSubscribe, &subscriber, on_init_finished, NULL);
    MUST(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
         CUPTI_CBID_RESOURCE_CU_INIT_FINISHED);
    MUST(cuptiSetThreadIdType, CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
    MUST(cuptiActivityRegisterCallbacks, on_request, on_complete);
#define ENABLE(name, function) MUST(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_##name);
    RECORD_KINDS(ENABLE)
    ENABLE(DEVICE, add_device)
    atexit(finish);
    return 1;
}

static struct entry nvtx_now(void)
{
    return (struct entry){ENTRY_NVTX, wall_ns(), .thread = gettid()};
}

static void on_mark(const char *name)
{
    script_add(nvtx_now(), "mark name=%s", script_escape(name));
}

static int on_push(const char *name)
{
    script_add(nvtx_now(), "push name=%s", script_escape(name));
    return NVTX_NO_PUSH_POP_TRACKING;
}

static int on_pop(void)
{
    script_add(nvtx_now(), "pop");
    return NVTX_NO_PUSH_POP_TRACKING;
}

static nvtxRangeId_t on_range_start(const char *name)
{
    static _Atomic nvtxRangeId_t last_id;
    nvtxRangeId_t id = ++last_id;

    script_add(nvtx_now(), "range_start name=%s id=%" PRIu64, script_escape(name), id);
    return id;
}

static void on_range_end(nvtxRangeId_t id)
{
    script_add(nvtx_now(), "range_end id=%" PRIu64, id);
}

EXPORTED int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable table;
    unsigned size;

    require(callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size), "NVTX");
    *table[NVTX_CBID_CORE_MarkA] = (NvtxFunctionPointer)on_mark;
    *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)on_push;
    *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)on_pop;
    *table[NVTX_CBID_CORE_RangeStartA] = (NvtxFunctionPointer)on_range_start;
    *table[NVTX_CBID_CORE_RangeEnd] = (NvtxFunctionPointer)on_range_end;
    return 1;
}
