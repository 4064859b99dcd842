/*
 * Enough of a driver for `warpline doctor`. FAKE_DRIVER is "crash", or the numbers of `enum field`,
 * such as "13000 2 9 0 1 130001".
 */
#include <cuda.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "common/util.h"
#include "tests/standin/driver.h"

enum field {
    VERSION,
    GPUS,
    MAJOR,
    MINOR,
    FAULTS,
    CUPTI_VERSION
};

static CUptiResult never_fail(const char *function UNUSED)
{
    return CUPTI_SUCCESS;
}

EXPORTED struct driver playjob_driver = {.fault = never_fail};

static int setting(enum field field)
{
    char *next = getenv("FAKE_DRIVER");
    long value = 0;

    if (!next || strcmp(next, "crash") == 0)
        abort();
    for (unsigned i = 0; i <= field; i++)
        value = strtol(next, &next, 10);
    return (int)value;
}

EXPORTED CUresult cuDriverGetVersion(int *driverVersion)
{
    *driverVersion = setting(VERSION);
    return CUDA_SUCCESS;
}

EXPORTED CUresult cuInit(unsigned Flags UNUSED)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");

    if (setting(GPUS) == 0)
        return CUDA_ERROR_NO_DEVICE;
    /* The stand-in CUPTI looks for its driver among the global symbols. */
    dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    playjob_driver.cupti_version = setting(CUPTI_VERSION);

    void *library = path && *path ? dlopen(path, RTLD_LAZY) : NULL;
    int (*initialize)(void) = library ? dlsym(library, "InitializeInjection") : NULL;
    if (initialize)
        initialize();
    return CUDA_SUCCESS;
}

EXPORTED CUresult cuDeviceGetCount(int *count)
{
    *count = setting(GPUS);
    return CUDA_SUCCESS;
}

EXPORTED CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev UNUSED)
{
    switch (attrib) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        *pi = setting(MAJOR);
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        *pi = setting(MINOR);
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
        *pi = setting(FAULTS);
        return CUDA_SUCCESS;
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}
