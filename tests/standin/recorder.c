/*
 * An injection library that writes what a real CUPTI reports as a playjob script.
 *
 * It shares no code with the agent. Each record and NVTX call becomes an entry in memory. At exit
 * the entries are put in order of time, with the records of an API call straight after that call.
 */
#include <cupti.h>
#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/util.h"
#include "tests/standin/words.h"

#define BUFFER_BYTES MIB
#define MAX_ENTRIES 1000000
#define MAX_THREADS 64
#define UM_KIND(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_##name

struct entry {
    enum {
        ENTRY_DEVICE,
        ENTRY_CALL,
        ENTRY_NVTX,
        ENTRY_WORK,
        ENTRY_UM,
    } type;
    uint64_t start, end;
    uint64_t order_ns; /* its call's start, or else its own */
    uint32_t correlation, thread;
    uint32_t graph, gpu, context, stream;
    char *text; /* its line without the times; for a call, the name */
};

static void *cupti;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry entries[MAX_ENTRIES];
static size_t entry_count;

#define CUPTI(function, ...) ((__typeof__(&(function)))dlsym(cupti, #function))(__VA_ARGS__)
#define MUST(function, ...) require(CUPTI(function, __VA_ARGS__) == CUPTI_SUCCESS, #function)

static void require(bool succeeded, const char *what)
{
    if (!succeeded) {
        fprintf(stderr, "recorder: %s failed\n", what);
        _exit(1);
    }
}

static PRINTF_LIKE(2, 3) void add(struct entry entry, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    require(vasprintf(&entry.text, format, arguments) >= 0, "formatting");
    va_end(arguments);
    entry.order_ns = entry.start;
    pthread_mutex_lock(&lock);
    require(entry_count < MAX_ENTRIES, "keeping so many records");
    entries[entry_count++] = entry;
    pthread_mutex_unlock(&lock);
}

/* The result lasts until this thread's next call. */
static const char *escape(const char *text)
{
    static _Thread_local char escaped[256 * KIB];
    char *out = escaped;

    for (; text && *text; text++) {
        unsigned char byte = *text;

        require(out + 4 < escaped + sizeof(escaped), "keeping so long a name");
        if (byte <= ' ' || byte > '~' || byte == '%')
            out += snprintf(out, 4, "%%%02X", byte);
        else
            *out++ = *text;
    }
    *out = '\0';
    return escaped;
}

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
    add(WORK(kernel),
        "kernel name=%s grid=%d,%d,%d block=%d,%d,%d registers=%u static_shared=%d "
        "dynamic_shared=%d node=%u",
        escape(kernel->name), kernel->gridX, kernel->gridY, kernel->gridZ, kernel->blockX,
        kernel->blockY, kernel->blockZ, kernel->registersPerThread, kernel->staticSharedMemory,
        kernel->dynamicSharedMemory, NODE(kernel));
}

#define COPY_FORMAT "memcpy kind=%s bytes=%" PRIu64 " src=%s dst=%s node=%u"
#define COPY_VALUES(copy)                                                                     \
    word(&copy_words, (copy)->copyKind), (copy)->bytes, word(&memory_words, (copy)->srcKind), \
        word(&memory_words, (copy)->dstKind), NODE(copy)

static void add_copy(const CUpti_ActivityMemcpy6 *copy)
{
    add(WORK(copy), COPY_FORMAT, COPY_VALUES(copy));
}

static void add_peer_copy(const CUpti_ActivityMemcpyPtoP4 *copy)
{
    add(WORK(copy), COPY_FORMAT " src_gpu=%u dst_gpu=%u", COPY_VALUES(copy), copy->srcDeviceId,
        copy->dstDeviceId);
}

static void add_memset(const CUpti_ActivityMemset4 *fill)
{
    add(WORK(fill), "memset bytes=%" PRIu64 " value=%u memory=%s node=%u", fill->bytes, fill->value,
        word(&memory_words, fill->memoryKind), NODE(fill));
}

/* Program counters mean nothing in another process, so they are left out. */
static void add_memory(const CUpti_ActivityMemory4 *memory)
{
    bool freed = memory->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;

    add((struct entry){ENTRY_WORK, memory->timestamp, memory->timestamp,
                       .correlation = memory->correlationId, .gpu = memory->deviceId,
                       .context = memory->contextId},
        "%s address=0x%" PRIx64 " bytes=%" PRIu64 " memory=%s pc=0", freed ? "free" : "alloc",
        memory->address, memory->bytes, word(&memory_words, memory->memoryKind));
}

static void add_um(const CUpti_ActivityUnifiedMemoryCounter3 *um)
{
    const struct words *flags = um_flag_words(um->counterKind);
    bool on_cpu = um->counterKind == UM_KIND(CPU_PAGE_FAULT_COUNT);
    const char *value = on_cpu ? "pc" : flags == &access_words ? "groups" : "bytes";

    add((struct entry){ENTRY_UM, um->start,
                       .end = on_cpu || um->end < um->start ? um->start : um->end},
        "um kind=%s address=0x%" PRIx64 " %s=%" PRIu64 " %s=%s src_gpu=%u dst_gpu=%u%s",
        word(&um_words, um->counterKind), um->address, value, on_cpu ? 0 : um->value,
        flags == &access_words ? "access" : "cause", word(flags, um->flags), um->srcId, um->dstId,
        um->counterKind == UM_KIND(THRASHING) ? " gpus=1" : "");
}

/* The UUID is left out: it names one physical card. */
static void add_device(const CUpti_ActivityDevice5 *device)
{
    static atomic_ullong seen;
    unsigned long long bit = 1ULL << device->id % 64;

    if (!(atomic_fetch_or(&seen, bit) & bit))
        add((struct entry){ENTRY_DEVICE, .start = device->id},
            "device name=%s cc=%u.%u bytes=%" PRIu64, escape(device->name),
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
            add((struct entry){ENTRY_CALL, call->start, call->end,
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

#define COMPARE(field)               \
    if (left->field != right->field) \
    return left->field < right->field ? -1 : 1

static int by_call(const void *left_entry, const void *right_entry)
{
    const struct entry *left = left_entry, *right = right_entry;

    COMPARE(correlation);
    COMPARE(type);
    COMPARE(start);
    return 0;
}

static int by_time(const void *left_entry, const void *right_entry)
{
    const struct entry *left = left_entry, *right = right_entry;

    COMPARE(order_ns);
    return by_call(left, right);
}

static void sort_entries(void)
{
    qsort(entries, entry_count, sizeof(*entries), by_call);
    for (size_t i = 1; i < entry_count; i++) {
        if (entries[i].correlation && entries[i].correlation == entries[i - 1].correlation)
            entries[i].order_ns = entries[i - 1].order_ns;
    }
    qsort(entries, entry_count, sizeof(*entries), by_time);
}

static FILE *out;
static uint64_t origin_ns;

static void write_caller(const struct entry *entry)
{
    static uint32_t threads[MAX_THREADS];
    size_t number = 0;

    threads[0] = getpid();
    while (threads[number] && threads[number] != entry->thread)
        require(++number < MAX_THREADS, "numbering so many threads");
    threads[number] = entry->thread;
    if (number)
        fprintf(out, " thread=%zu", number);
    fprintf(out, " at=%" PRId64, (int64_t)(entry->start - origin_ns));
    if (entry->type == ENTRY_CALL)
        fprintf(out, " took=%" PRIu64 " call=%s", entry->end - entry->start, entry->text);
    fputc('\n', out);
}

static void write_record(const struct entry *entry)
{
    require(entry->start && entry->end >= entry->start, "timing a record");
    fputs(entry->text, out);
    if (entry->type == ENTRY_WORK)
        fprintf(out, " gpu=%u context=%u stream=%u graph=%u", entry->gpu, entry->context,
                entry->stream, entry->graph);
    fprintf(out, " start=%" PRId64 " dur=%" PRIu64, (int64_t)(entry->start - origin_ns),
            entry->end - entry->start);
}

/* Writes a call with the records that follow it. Returns the first entry that it left. */
static const struct entry *write_call(const struct entry *call)
{
    const struct entry *next = call + 1, *limit = next;

    while (limit < entries + entry_count && limit->correlation == call->correlation)
        limit++;
    if (next == limit) {
        fputs("call", out);
    } else if (next->graph) {
        struct entry launch = *next;

        launch.text = "launch";
        for (const struct entry *node = next; node < limit; node++)
            launch.end = node->end > launch.end ? node->end : launch.end;
        write_record(&launch);
    } else {
        write_record(next++);
    }
    write_caller(call);
    for (; next < limit; next++) {
        write_record(next);
        fputs(" call=same\n", out);
    }
    return limit;
}

static void write_script(uint32_t version)
{
    const struct entry *entry = entries, *limit = entries + entry_count;

    fprintf(out, "# Recorded from %s by recorder.c.\nversion %u\n", program_invocation_short_name,
            version);
    for (; entry < limit && entry->type == ENTRY_DEVICE; entry++)
        fprintf(out, "%s\n", entry->text);
    fputs("init\norigin +0\n", out);
    origin_ns = entry < limit ? entry->order_ns : 0;
    while (entry < limit) {
        if (entry->type == ENTRY_CALL) {
            entry = write_call(entry);
        } else if (entry->type == ENTRY_NVTX) {
            fputs(entry->text, out);
            write_caller(entry++);
        } else {
            write_record(entry);
            fputs(entry++->type == ENTRY_WORK ? " call=none\n" : "\n", out);
        }
    }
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
    pthread_mutex_lock(&lock);
    sort_entries();
    write_script(version);
    pthread_mutex_unlock(&lock);
    require(fclose(out) == 0, "writing the script");
}

EXPORTED int InitializeInjection(void);
int InitializeInjection(void)
{
    const char *library = getenv("RECORDER_CUPTI"), *path = getenv("RECORDER_OUTPUT");
    CUpti_SubscriberHandle subscriber;

    out = path ? fopen(path, "we") : NULL;
    require(out, "opening $RECORDER_OUTPUT");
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
    add(nvtx_now(), "mark name=%s", escape(name));
}

static int on_push(const char *name)
{
    add(nvtx_now(), "push name=%s", escape(name));
    return NVTX_NO_PUSH_POP_TRACKING;
}

static int on_pop(void)
{
    add(nvtx_now(), "pop");
    return NVTX_NO_PUSH_POP_TRACKING;
}

static nvtxRangeId_t on_range_start(const char *name)
{
    static _Atomic nvtxRangeId_t last_id;
    nvtxRangeId_t id = ++last_id;

    add(nvtx_now(), "range_start name=%s id=%" PRIu64, escape(name), id);
    return id;
}

static void on_range_end(nvtxRangeId_t id)
{
    add(nvtx_now(), "range_end id=%" PRIu64, id);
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
