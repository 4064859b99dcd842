/*
 * The part of NVML's binary interface that collectord uses, so that building needs no nvml.h.
 * Every call only reads. Each returns 0 or an error that nvmlErrorString puts into words.
 */
#pragma once

#define NVML_LIBRARY "libnvidia-ml.so.1"
#define NVML_NO_SUCH_FUNCTION 13
#define NVML_SM_CLOCK 1
#define NVML_MEMORY_CLOCK 2
#define NVML_DIE_SENSOR 0
#define NVML_UUID_TEXT_SIZE 96

struct nvml_device;

struct nvml_utilization {
    unsigned gpu, memory;
};

struct nvml_memory {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

#define NVML_MEMORY_VERSION ((unsigned)sizeof(struct nvml_memory) | 2U << 24)

/* clang-format off */
#define NVML_FUNCTIONS(X) \
    X(nvmlInit_v2, void) \
    X(nvmlDeviceGetCount_v2, unsigned *) \
    X(nvmlDeviceGetHandleByIndex_v2, unsigned, struct nvml_device **) \
    X(nvmlDeviceGetUUID, struct nvml_device *, char *, unsigned) \
    X(nvmlDeviceGetName, struct nvml_device *, char *, unsigned) \
    X(nvmlDeviceGetCudaComputeCapability, struct nvml_device *, int *, int *) \
    X(nvmlDeviceGetMemoryInfo_v2, struct nvml_device *, struct nvml_memory *) \
    X(nvmlDeviceGetUtilizationRates, struct nvml_device *, struct nvml_utilization *) \
    X(nvmlDeviceGetClockInfo, struct nvml_device *, unsigned, unsigned *) \
    X(nvmlDeviceGetPowerUsage, struct nvml_device *, unsigned *) \
    X(nvmlDeviceGetTemperature, struct nvml_device *, unsigned, unsigned *) \
    X(nvmlDeviceGetCurrentClocksEventReasons, struct nvml_device *, unsigned long long *) \
    X(nvmlDeviceGetCurrentClocksThrottleReasons, struct nvml_device *, unsigned long long *)
/* clang-format on */
