/*
 * A stand-in for NVML, with two GPUs whose readings follow from their index.
 *
 *   FAKE_NVML_FAIL   "FUNCTION ERROR": that function always fails
 *   FAKE_NVML_HANG   a function that never returns, or "dlopen"
 *   FAKE_NVML_SLOW   a function that takes 300 ms
 *   FAKE_NVML_NAME   the GPUs' name
 */
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collectord/nvml_api.h"
#include "common/util.h"

#define SLOW_MS 300
#define INVALID_ARGUMENT 2
#define NOT_SUPPORTED 3

#define DECLARE(name, ...) EXPORTED int name(__VA_ARGS__);
NVML_FUNCTIONS(DECLARE)
EXPORTED const char *nvmlErrorString(int error);

struct nvml_device {
    unsigned index;
};

static struct nvml_device devices[] = {{0}, {1}};

static bool names(const char *setting, const char *function)
{
    return setting && strncmp(setting, function, strlen(function)) == 0;
}

static int outcome(const char *function)
{
    const char *failing = getenv("FAKE_NVML_FAIL");

    while (names(getenv("FAKE_NVML_HANG"), function))
        poll(NULL, 0, -1);
    if (names(getenv("FAKE_NVML_SLOW"), function))
        poll(NULL, 0, SLOW_MS);
    return names(failing, function) ? (int)strtol(failing + strlen(function), NULL, 10) : 0;
}

__attribute__((constructor)) static void on_load(void)
{
    outcome("dlopen");
}

const char *nvmlErrorString(int error)
{
    return error == NOT_SUPPORTED ? "Not Supported" : "Unknown Error";
}

int nvmlInit_v2(void)
{
    return outcome(__func__);
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = ARRAY_SIZE(devices);
    return outcome(__func__);
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct nvml_device **device)
{
    *device = &devices[index];
    return outcome(__func__);
}

int nvmlDeviceGetUUID(struct nvml_device *device, char *uuid, unsigned size)
{
    snprintf(uuid, size, "GPU-00112233-4455-6677-8899-aabbccddee%02x", device->index);
    return outcome(__func__);
}

int nvmlDeviceGetName(UNUSED struct nvml_device *device, char *name, unsigned size)
{
    const char *given = getenv("FAKE_NVML_NAME");

    snprintf(name, size, "%s", given ? given : "Stand-in GPU");
    return outcome(__func__);
}

int nvmlDeviceGetCudaComputeCapability(UNUSED struct nvml_device *device, int *major, int *minor)
{
    *major = 8;
    *minor = 6;
    return outcome(__func__);
}

int nvmlDeviceGetMemoryInfo_v2(struct nvml_device *device, struct nvml_memory *memory)
{
    if (memory->version != NVML_MEMORY_VERSION)
        return INVALID_ARGUMENT;
    memory->total = 8192 * MIB;
    memory->used = (1 + device->index) * MIB;
    return outcome(__func__);
}

int nvmlDeviceGetUtilizationRates(struct nvml_device *device, struct nvml_utilization *busy)
{
    *busy = (struct nvml_utilization){90 + device->index, 40 + device->index};
    return outcome(__func__);
}

int nvmlDeviceGetClockInfo(struct nvml_device *device, unsigned clock, unsigned *mhz)
{
    *mhz = 1000 * clock + device->index;
    return outcome(__func__);
}

int nvmlDeviceGetPowerUsage(struct nvml_device *device, unsigned *milliwatts)
{
    *milliwatts = 250000 + 500 * device->index;
    return outcome(__func__);
}

int nvmlDeviceGetTemperature(struct nvml_device *device, unsigned sensor, unsigned *celsius)
{
    *celsius = 60 + device->index;
    return sensor == NVML_DIE_SENSOR ? outcome(__func__) : INVALID_ARGUMENT;
}

/* As in an older driver, only the former name is there. The second GPU is capped and hot. */
int nvmlDeviceGetCurrentClocksThrottleReasons(struct nvml_device *device, unsigned long long *bits)
{
    *bits = device->index == 1 ? 0x4 | 0x20 : 0;
    return outcome(__func__);
}
