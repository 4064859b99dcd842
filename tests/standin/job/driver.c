#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/standin/job/job.h"

#define MAX_FAULTS 64
#define MAX_CONTEXTS 256
#define HANG_POLL_US 1000

struct fault {
    const char *function; /* NULL: any */
    int64_t nth;          /* 0: every call */
    CUptiResult error;
    bool hangs;
    _Atomic int64_t matches;
    atomic_bool healed;
};

static struct fault faults[MAX_FAULTS];
static atomic_size_t fault_count;
static int64_t linger_ns;
static bool counts_at_exit;

static CUptiResult apply_faults(const char *function)
{
    playjob_driver.counts.cupti_calls++;
    for (size_t i = 0; i < fault_count; i++) {
        struct fault *fault = &faults[i];

        if (fault->healed || (fault->function && strcmp(fault->function, function) != 0))
            continue;
        if (++fault->matches != fault->nth && fault->nth)
            continue;
        playjob_driver.counts.failed_calls++;
        if (!fault->hangs)
            return fault->error;
        while (!fault->healed)
            usleep(HANG_POLL_US);
    }
    return CUPTI_SUCCESS;
}

EXPORTED struct driver playjob_driver = {.fault = apply_faults, .cupti_version = CUPTI_API_VERSION};

void driver_notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    const struct tracer *tracer = playjob_driver.tracer;

    if (tracer)
        tracer->notify(domain, id, data);
}

void driver_notify_resource(CUpti_CallbackId id, const struct step *step, CUstream stream)
{
    CUpti_GraphData graph = {.nodeType = CU_GRAPH_NODE_TYPE_KERNEL};
    CUpti_ResourceData data = {driver_context(step), {stream}, &graph};

    driver_notify(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

uint64_t driver_enabled_kinds(void)
{
    const struct tracer *tracer = playjob_driver.tracer;

    return tracer ? tracer->enabled_kinds() : 0;
}

void driver_record(const void *record, const struct timing *timing, uint64_t also_traced)
{
    if ((driver_enabled_kinds() | also_traced) & KIND_BIT(((const CUpti_Activity *)record)->kind))
        playjob_driver.tracer->record(record, timing);
}

uint32_t driver_context_id(const struct step *step)
{
    return or_else(step->context, step->gpu + 1);
}

CUcontext driver_context(const struct step *step)
{
    static char contexts[MAX_CONTEXTS];

    return (CUcontext)&contexts[driver_context_id(step) % MAX_CONTEXTS];
}

static CUuuid parse_uuid(const struct step *step, const char *hex)
{
    CUuuid uuid;

    if (strlen(hex) != 2 * sizeof(uuid) || hex[strspn(hex, "0123456789abcdef")])
        step_fail(step, "a UUID is 32 hexadecimal digits");
    for (size_t i = 0; i < sizeof(uuid); i++)
        uuid.bytes[i] = (char)strtol((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
    return uuid;
}

static void run_device(const struct step *step)
{
    if (playjob_driver.device_count == MAX_DEVICES || playjob_driver.initialized)
        step_fail(step, "at most %d devices, all before init", MAX_DEVICES);

    CUpti_ActivityDevice5 device = {
        .kind = CUPTI_ACTIVITY_KIND_DEVICE,
        .id = playjob_driver.device_count,
        .name = step->name ? step->name : "Stand-in GPU",
        .globalMemorySize = step->bytes,
        .computeCapabilityMajor = step->cc[0],
        .computeCapabilityMinor = step->cc[1],
        .isCudaVisible = 1,
        .isMigEnabled = step->mig_uuid != NULL,
    };

    memset(&device.uuid, (int)device.id + 1, sizeof(device.uuid));
    if (step->uuid)
        device.uuid = parse_uuid(step, step->uuid);
    if (step->mig_uuid)
        device.migUuid = parse_uuid(step, step->mig_uuid);
    playjob_driver.devices[playjob_driver.device_count++] = device;
}

/* Like the real driver, it carries on in silence if the library is no use. */
static void inject(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialize)(void) = library ? (int (*)(void))dlsym(library, "InitializeInjection") : NULL;

    if (initialize)
        WATCHING_ERRNO(&playjob_driver, initialize());
}

static void run_init(const struct step *step)
{
    struct step context = *step;

    if (playjob_driver.device_count == 0)
        run_device(&(struct step){.line = step->line, .bytes = 80 * KIB * MIB, .cc = {9, 0}});
    inject();
    playjob_driver.initialized = true;
    for (size_t i = 0; i < playjob_driver.device_count; i++)
        driver_record(&playjob_driver.devices[i], &(struct timing){0}, 0);
    driver_notify(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED,
                  &(CUpti_ResourceData){0});
    for (context.gpu = 0; (size_t)context.gpu < playjob_driver.device_count; context.gpu++)
        driver_notify_resource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, &context, NULL);
}

static void run_version(const struct step *step)
{
    playjob_driver.cupti_version = step->value;
}

static void run_fault(const struct step *step)
{
    if (fault_count == MAX_FAULTS)
        step_fail(step, "too many faults");

    struct fault *fault = &faults[fault_count];

    fault->function = step->function;
    fault->nth = step->nth;
    fault->error = step->error;
    fault->hangs = strcmp(step->command->name, "hang") == 0;
    fault_count++;
}

static void run_heal(UNUSED const struct step *step)
{
    for (size_t i = 0; i < fault_count; i++)
        faults[i].healed = true;
}

static void run_drop(const struct step *step)
{
    if (playjob_driver.tracer)
        playjob_driver.tracer->drop(step->value);
}

static void run_fatal(UNUSED const struct step *step)
{
    if (playjob_driver.tracer)
        playjob_driver.tracer->fail_fatally();
}

static void run_record(const struct step *step)
{
    uint32_t record[UNKNOWN_RECORD_BYTES / sizeof(uint32_t)] __attribute__((aligned(8)));

    if (step->value < KIND_LIMIT)
        step_fail(step, "an unknown kind is %d or more", KIND_LIMIT);
    memset(record, 0xa5, sizeof(record));
    record[0] = step->value;
    if (driver_enabled_kinds())
        playjob_driver.tracer->record(record, &(struct timing){0});
}

static void run_counts(UNUSED const struct step *step)
{
    flockfile(stdout);
    fputs("counts", stdout);
#define X(name) printf(" " #name "=%llu", (unsigned long long)playjob_driver.counts.name);
    COUNTERS(X)
#undef X
    putchar('\n');
    funlockfile(stdout);
}

static void run_library(UNUSED const struct step *step)
{
    Dl_info found;

    printf("library %s\n", dladdr(playjob_driver.tracer, &found) ? found.dli_fname : "none");
}

static void run_at_exit(const struct step *step)
{
    counts_at_exit = true;
    linger_ns = step->took;
}

static void shut_down(void)
{
    if (playjob_driver.forked)
        return;
    if (playjob_driver.tracer)
        playjob_driver.tracer->stop();
    playjob_driver.exiting_thread = gettid();
    clock_wait_until(wall_ns() + linger_ns);
    if (counts_at_exit)
        run_counts(NULL);
}

void driver_start(void)
{
    atexit(shut_down);
}

const struct command driver_commands[] = {
    {.name = "device", .run = run_device},
    {.name = "init", .run = run_init},
    {.name = "version", .run = run_version, .bare = "value"},
    {.name = "fail", .run = run_fault, .bare = "function"},
    {.name = "hang", .run = run_fault, .bare = "function"},
    {.name = "heal", .run = run_heal},
    {.name = "drop", .run = run_drop, .bare = "value"},
    {.name = "fatal", .run = run_fatal},
    {.name = "unknown_record", .run = run_record, .bare = "value"},
    {.name = "counts", .run = run_counts},
    {.name = "library", .run = run_library},
    {.name = "at_exit", .run = run_at_exit},
    {0},
};
