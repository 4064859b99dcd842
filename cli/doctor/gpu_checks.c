#include "cli/doctor/checks.h"

#define CUDA_13 13000
#define CUPTI_13 130000

/* The first CUPTI that knows each generation of GPU. An older one records nothing, silently. */
static const struct {
    int gpu;
    unsigned cupti_version;
    const char *release;
} generations[] = {
    {121, 27, "12.9"}, {120, 26, "12.8"}, {110, CUPTI_13, "13.0"},
    {103, 27, "12.9"}, {100, 26, "12.8"},
};

struct finding check_driver(const struct patient *patient)
{
    const struct trial *trial = &patient->trial;

    if (!trial->finished)
        return finding_of(HEALTH_FAIL, "see whether nvidia-smi works, and read the kernel's log",
                          "starting CUDA crashed, or took over %d s", TRIAL_TIMEOUT_S);
    if (!trial->driver_version)
        return finding_of(HEALTH_FAIL,
                          "install NVIDIA's driver; in a container, pass the GPUs in (--gpus all)",
                          "libcuda.so.1 is not there");
    if (trial->gpus == 0)
        return finding_of(HEALTH_FAIL,
                          "check nvidia-smi, CUDA_VISIBLE_DEVICES and access to /dev/nvidia*",
                          "it shows no GPU (cuInit gave %d)", trial->init_error);
    return finding_of(HEALTH_OK, NULL, "CUDA %d.%d, %d GPU%s", trial->driver_version / 1000,
                      trial->driver_version % 1000 / 10, trial->gpus, trial->gpus == 1 ? "" : "s");
}

static const char *release_needed(const struct trial *trial)
{
    for (size_t i = 0; i < ARRAY_SIZE(generations); i++)
        if (trial->newest_gpu >= generations[i].gpu)
            return trial->cupti_version < generations[i].cupti_version ? generations[i].release
                                                                       : NULL;
    return NULL;
}

struct finding check_cupti(const struct patient *patient)
{
    static const char install[] =
        "pip install nvidia-cuda-cupti (nvidia-cuda-cupti-cu12 for a CUDA "
        "12 driver), and name its libcupti in WARPLINE_CUPTI";
    const struct trial *trial = &patient->trial;

    if (!trial->agent_started)
        return finding_of(HEALTH_UNTRIED, NULL, "the agent did not start");
    if (!trial->cupti_version)
        return finding_of(HEALTH_FAIL, install, "%s", trial->agent_fault.message);
    if (trial->gpus == 0)
        return finding_of(HEALTH_UNTRIED, NULL, "found %s, but no GPU to try it on",
                          trial->cupti_path);
    if (trial->cupti_version >= CUPTI_13 && trial->driver_version < CUDA_13)
        return finding_of(HEALTH_FAIL, install, "%s is newer than the driver", trial->cupti_path);
    if (release_needed(trial))
        return finding_of(HEALTH_FAIL, install, "%s is older than the GPU, which needs CUPTI %s",
                          trial->cupti_path, release_needed(trial));
    if (*trial->agent_fault.message)
        return finding_of(HEALTH_FAIL, "mend what the agent names, or try another libcupti",
                          "%s: %s", trial->cupti_path, trial->agent_fault.message);
    return finding_of(HEALTH_OK, NULL, "%s, API version %u, fits the driver and the GPU",
                      trial->cupti_path, trial->cupti_version);
}

struct finding check_unified_memory(const struct patient *patient)
{
    static const char remedy[] = "none is needed unless jobs use managed memory; it takes x86-64 "
                                 "Linux, a whole GPU and the nvidia-uvm module";
    const struct trial *trial = &patient->trial;

    if (check_cupti(patient).health != HEALTH_OK)
        return finding_of(HEALTH_UNTRIED, NULL, "it needs a working CUPTI");
    if (*trial->unified_fault.message)
        return finding_of(HEALTH_WARN, remedy, "%s", trial->unified_fault.message);
    if (!trial->gpus_fault_pages)
        return finding_of(HEALTH_WARN, remedy, "a GPU here cannot take page faults");
    return finding_of(HEALTH_OK, NULL, "faults and migrations can be traced");
}

struct finding check_nvml(const struct patient *patient)
{
    const struct trial *trial = &patient->trial;

    if (!trial->finished)
        return finding_of(HEALTH_UNTRIED, NULL, "the trial did not get this far");
    if (*trial->nvml_fault.message)
        return finding_of(HEALTH_WARN,
                          "install the driver's libnvidia-ml, to sample clocks and throttling",
                          "%s", trial->nvml_fault.message);
    return finding_of(HEALTH_OK, NULL, "libnvidia-ml.so.1 starts");
}
