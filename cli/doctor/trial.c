#include "cli/doctor/trial.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

/* Values of CUdevice_attribute. */
#define COMPUTE_MAJOR 75
#define COMPUTE_MINOR 76
#define CONCURRENT_MANAGED_ACCESS 89

#define CUPTI_LINE "using "
#define CUPTI_VERSION_PART ", API version "

static void describe_gpus(void *driver, struct trial *trial)
{
    int (*get_count)(int *) = dlsym(driver, "cuDeviceGetCount");
    int (*get_attribute)(int *, int, int) = dlsym(driver, "cuDeviceGetAttribute");

    if (!get_count || !get_attribute || get_count(&trial->gpus) != 0)
        return;
    trial->gpus_fault_pages = true;
    for (int gpu = 0; gpu < trial->gpus; gpu++) {
        int major = 0, minor = 0, faults = 0;

        get_attribute(&major, COMPUTE_MAJOR, gpu);
        get_attribute(&minor, COMPUTE_MINOR, gpu);
        get_attribute(&faults, CONCURRENT_MANAGED_ACCESS, gpu);
        trial->newest_gpu = MAX(trial->newest_gpu, 10 * major + minor);
        trial->gpus_fault_pages &= faults != 0;
    }
}

static void try_driver(struct trial *trial)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    int (*get_version)(int *) = driver ? dlsym(driver, "cuDriverGetVersion") : NULL;
    int (*init)(unsigned) = driver ? dlsym(driver, "cuInit") : NULL;

    if (!get_version || !init || get_version(&trial->driver_version) != 0)
        return;
    trial->init_error = init(0);
    if (trial->init_error == 0)
        describe_gpus(driver, trial);
}

/* With no working driver to load it, the agent can still say which CUPTI it finds. */
static void start_agent(const char *agent)
{
    void *library = dlopen(agent, RTLD_LAZY);
    int (*initialize)(void) = library ? dlsym(library, "InitializeInjection") : NULL;

    if (initialize)
        initialize();
    else
        fprintf(stderr, "warpline[0]: %s\n", dlerror());
}

static void try_nvml(struct trial *trial)
{
    void *nvml = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    int (*init)(void) = nvml ? dlsym(nvml, "nvmlInit_v2") : NULL;
    int error = init ? init() : 0;

    if (!init)
        problem_set(&trial->nvml_fault, 0, "%s", dlerror());
    else if (error != 0)
        problem_set(&trial->nvml_fault, 0, "nvmlInit_v2 failed with error %d", error);
}

static _Noreturn void run_child(const char *agent, int log, struct trial *trial)
{
    alarm(TRIAL_TIMEOUT_S);
    dup2(log, STDERR_FILENO);
    setenv("CUDA_INJECTION64_PATH", agent ? agent : "", 1);
    setenv("WARPLINE_LOG", "debug", 1);
    setenv("WARPLINE_LEVEL", "calls", 1);
    setenv("WARPLINE_CAPTURE", "all", 1);
    setenv("WARPLINE_SOCKET", "/dev/null", 1); /* the trial leaves no row */

    try_driver(trial);
    if (agent && trial->gpus == 0)
        start_agent(agent);
    try_nvml(trial);
    trial->finished = true;
    _exit(EXIT_SUCCESS);
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void read_message(const char *message, struct trial *trial)
{
    const char *version = strstr(message, CUPTI_VERSION_PART);

    if (starts_with(message, "level ")) {
        trial->agent_started = true;
    } else if (starts_with(message, CUPTI_LINE) && version) {
        message += strlen(CUPTI_LINE);
        snprintf(trial->cupti_path, PATH_MAX, "%.*s", (int)(version - message), message);
        trial->cupti_version = strtoul(version + strlen(CUPTI_VERSION_PART), NULL, 10);
    } else if (starts_with(message, "unified memory")) {
        problem_set(&trial->unified_fault, 0, "%s", message);
    } else if (!strstr(message, "collectord") && !*trial->agent_fault.message) {
        problem_set(&trial->agent_fault, 0, "%s", message);
    }
}

static void read_log(FILE *log, struct trial *trial)
{
    char line[PATH_MAX];

    rewind(log);
    while (fgets(line, sizeof(line), log)) {
        const char *message = strstr(line, "]: ");

        line[strcspn(line, "\n")] = '\0';
        if (message && starts_with(line, "warpline["))
            read_message(message + strlen("]: "), trial);
    }
}

static int run_with(const char *agent, FILE *log, struct trial *shared)
{
    int status;
    pid_t child = fork();

    if (child == 0)
        run_child(agent, fileno(log), shared);
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return -errno;
    shared->finished &= status == 0;
    read_log(log, shared);
    return 0;
}

int trial_run(const char *agent, struct trial *trial, struct problem *problem)
{
    struct trial *shared =
        mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    FILE *log = shared == MAP_FAILED ? NULL : fdopen(memfd_create("log", MFD_CLOEXEC), "r");
    int error = log ? run_with(agent, log, shared) : -errno;

    if (log) {
        *trial = *shared;
        fclose(log);
    }
    if (shared != MAP_FAILED)
        munmap(shared, sizeof(*shared));
    return error < 0 ? problem_set(problem, error, "cannot try the driver: %s", strerror(-error))
                     : 0;
}
