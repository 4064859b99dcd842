#include "collectord/nvml.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "collectord/nvml_api.h"

#define FAULTS_MAX 64
/* The driver may be loaded after collectord. Asking is costly: NVML tries to load it itself. */
#define START_RETRY_NS (30 * NS_PER_S)

struct fault {
    const char *function;
    int error;
};

struct nvml {
#define DECLARE(name, ...) int (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
    NVML_FUNCTIONS(DECLARE)
    const char *(*error_string)(int error);

    struct nvml_observer observer;
    bool started;
    int64_t next_start_ns;
    unsigned count;
    struct nvml_device *devices[NVML_MAX_GPUS]; /* NULL until it is identified */
    struct gpu_sample identities[NVML_MAX_GPUS];
    struct fault faults[FAULTS_MAX];
    size_t fault_count;
};

static bool is_new_fault(struct nvml *nvml, const char *function, int error)
{
    for (size_t i = 0; i < nvml->fault_count; i++) {
        if (nvml->faults[i].error == error && strcmp(nvml->faults[i].function, function) == 0)
            return false;
    }
    if (nvml->fault_count == FAULTS_MAX)
        return false;
    nvml->faults[nvml->fault_count++] = (struct fault){function, error};
    return true;
}

static bool returned(struct nvml *nvml, const char *function, int error)
{
    nvml->observer.calling(nvml->observer.context, NULL);
    if (error != 0 && is_new_fault(nvml, function, error)) {
        const char *words = nvml->error_string ? nvml->error_string(error) : NULL;
        struct problem problem;

        problem_set(&problem, 0, "%s failed: %s (error %d)", function, words ? words : "unknown",
                    error);
        nvml->observer.failed(nvml->observer.context, &problem);
    }
    return error == 0;
}

/* Whether the call succeeded. */
#define CALL(nvml, name, ...)                                   \
    ((nvml)->observer.calling((nvml)->observer.context, #name), \
     returned(nvml, #name, (nvml)->name ? (nvml)->name(__VA_ARGS__) : NVML_NO_SUCH_FUNCTION))

struct nvml *nvml_open(const struct nvml_observer *observer)
{
    observer->calling(observer->context, "dlopen");

    void *library = dlopen(NVML_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    struct nvml *nvml = library ? calloc(1, sizeof(*nvml)) : NULL;

    observer->calling(observer->context, NULL);
    if (!nvml)
        return NULL;
#define LOAD(name, ...) nvml->name = dlsym(library, #name);
    NVML_FUNCTIONS(LOAD)
    nvml->error_string = dlsym(library, "nvmlErrorString");
    nvml->observer = *observer;
    return nvml;
}

void nvml_free(struct nvml *nvml)
{
    free(nvml);
}

static void start(struct nvml *nvml)
{
    unsigned count = 0;

    if (monotonic_ns() < nvml->next_start_ns)
        return;
    nvml->next_start_ns = monotonic_ns() + START_RETRY_NS;
    nvml->started = CALL(nvml, nvmlInit_v2) && CALL(nvml, nvmlDeviceGetCount_v2, &count);
    if (nvml->started)
        nvml->count = count < NVML_MAX_GPUS ? count : NVML_MAX_GPUS;
}

/* The text is "GPU-" and 32 hexadecimal digits, with dashes among them. */
static bool parse_uuid(const char *text, uint8_t uuid[UUID_SIZE])
{
    text += strcspn(text, "-");
    for (size_t i = 0; i < UUID_SIZE; i++, text += 2) {
        text += *text == '-';
        if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1]))
            return false;
        uuid[i] = strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
    }
    return true;
}

static void identify(struct nvml *nvml, unsigned index)
{
    struct gpu_sample *identity = &nvml->identities[index];
    struct nvml_device *device = NULL;
    char uuid[NVML_UUID_TEXT_SIZE + 1] = "";
    int major = 0, minor = 0;

    if (!CALL(nvml, nvmlDeviceGetHandleByIndex_v2, index, &device) ||
        !CALL(nvml, nvmlDeviceGetUUID, device, uuid, NVML_UUID_TEXT_SIZE) ||
        !parse_uuid(uuid, identity->uuid))
        return;
    if (!CALL(nvml, nvmlDeviceGetName, device, identity->name, GPU_NAME_SIZE))
        identity->name[0] = '\0';
    identity->name[GPU_NAME_SIZE - 1] = '\0';
    if (!CALL(nvml, nvmlDeviceGetCudaComputeCapability, device, &major, &minor))
        major = minor = SAMPLE_UNKNOWN;
    identity->compute_major = major;
    identity->compute_minor = minor;
    identity->index = index;
    nvml->devices[index] = device;
}

static int64_t read_clock(struct nvml *nvml, struct nvml_device *device, unsigned clock)
{
    unsigned mhz = 0;

    return CALL(nvml, nvmlDeviceGetClockInfo, device, clock, &mhz) ? (int64_t)mhz : SAMPLE_UNKNOWN;
}

/* Older drivers have the function under its former name alone. */
static int64_t read_throttle_reasons(struct nvml *nvml, struct nvml_device *device)
{
    unsigned long long bits = 0;
    bool known = nvml->nvmlDeviceGetCurrentClocksEventReasons
                     ? CALL(nvml, nvmlDeviceGetCurrentClocksEventReasons, device, &bits)
                     : CALL(nvml, nvmlDeviceGetCurrentClocksThrottleReasons, device, &bits);

    return known ? (int64_t)(bits & INT64_MAX) : SAMPLE_UNKNOWN;
}

static void measure(struct nvml *nvml, struct nvml_device *device, struct gpu_sample *sample)
{
    struct nvml_utilization busy = {0};
    struct nvml_memory memory = {.version = NVML_MEMORY_VERSION};
    unsigned power = 0, temperature = 0;

    sample->time_ns = wall_ns();

    bool known = CALL(nvml, nvmlDeviceGetUtilizationRates, device, &busy);
    sample->gpu_percent = known ? (int64_t)busy.gpu : SAMPLE_UNKNOWN;
    sample->memory_percent = known ? (int64_t)busy.memory : SAMPLE_UNKNOWN;

    known = CALL(nvml, nvmlDeviceGetMemoryInfo_v2, device, &memory);
    sample->memory_bytes = known ? (int64_t)memory.total : SAMPLE_UNKNOWN;
    sample->memory_used_bytes = known ? (int64_t)memory.used : SAMPLE_UNKNOWN;

    known = CALL(nvml, nvmlDeviceGetPowerUsage, device, &power);
    sample->power_mw = known ? (int64_t)power : SAMPLE_UNKNOWN;

    known = CALL(nvml, nvmlDeviceGetTemperature, device, NVML_DIE_SENSOR, &temperature);
    sample->temperature_c = known ? (int64_t)temperature : SAMPLE_UNKNOWN;

    sample->sm_mhz = read_clock(nvml, device, NVML_SM_CLOCK);
    sample->memory_mhz = read_clock(nvml, device, NVML_MEMORY_CLOCK);
    sample->throttle_reasons = read_throttle_reasons(nvml, device);
}

size_t nvml_read(struct nvml *nvml, struct gpu_sample samples[NVML_MAX_GPUS])
{
    size_t count = 0;

    if (!nvml->started)
        start(nvml);
    for (unsigned i = 0; i < nvml->count; i++) {
        if (!nvml->devices[i])
            identify(nvml, i);
        if (nvml->devices[i]) {
            samples[count] = nvml->identities[i];
            measure(nvml, nvml->devices[i], &samples[count++]);
        }
    }
    return count;
}
