/* One reading of one GPU, on its way from NVML to the store. */
#pragma once

#include <stdint.h>

#include "proto/frame.h"

#define SAMPLE_UNKNOWN (-1)
#define GPU_NAME_SIZE 96

/* A number that NVML could not give is SAMPLE_UNKNOWN. */
struct gpu_sample {
    uint32_t index; /* NVML's */
    uint8_t uuid[UUID_SIZE];
    char name[GPU_NAME_SIZE];
    int64_t compute_major, compute_minor, memory_bytes;

    int64_t time_ns;
    int64_t gpu_percent, memory_percent;
    int64_t sm_mhz, memory_mhz;
    int64_t power_mw, temperature_c;
    int64_t memory_used_bytes;
    int64_t throttle_reasons; /* NVML's bits */
};
