#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/standin/job/job.h"
#include "tests/standin/words.h"

#define MAX_PARAMS_BYTES 256

/* The driver call that the runtime makes for each of its own. */
static const char *const driver_calls[][2] = {
    {"cudaLaunchKernel", "cuLaunchKernel"},
    {"__cudaLaunchKernel", "cuLaunchKernel"},
    {"cudaLaunchKernel_ptsz", "cuLaunchKernel_ptsz"},
    {"cudaLaunchKernelExC", "cuLaunchKernelEx"},
    {"cudaLaunchCooperativeKernel", "cuLaunchCooperativeKernel"},
    {"cudaGraphLaunch", "cuGraphLaunch"},
    {"cudaMemcpy", "cuMemcpy"},
    {"cudaMemcpyAsync", "cuMemcpyAsync"},
    {"cudaMemcpyPeerAsync", "cuMemcpyPeerAsync"},
    {"cudaMemsetAsync", "cuMemsetD8Async"},
    {"cudaMalloc", "cuMemAlloc_v2"},
    {"cudaMallocManaged", "cuMemAllocManaged"},
    {"cudaFree", "cuMemFree_v2"},
    {"cudaDeviceSynchronize", "cuCtxSynchronize"},
    {"cudaStreamSynchronize", "cuStreamSynchronize"},
    {"cudaStreamDestroy", "cuStreamDestroy_v2"},
    {"cudaProfilerStart", "cuProfilerStart"},
    {"cudaProfilerStop", "cuProfilerStop"},
};

/* The parameters of the launch calls are real. Those of the others are all zero. */
struct params {
    union {
        char zeros[MAX_PARAMS_BYTES];
        cuLaunchKernel_params kernel;
        cuLaunchKernelEx_params kernel_ex;
        cuGraphLaunch_params graph;
    };
    CUlaunchConfig config;
};

static _Atomic uint32_t last_correlation;

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Returns the name of the driver call beneath, or NULL. */
static const char *resolve_runtime(struct call *call, int id, const char *name)
{
    const char *suffix = strrchr(name, '_');
    char *plain = checked(strndup(name, suffix ? (size_t)(suffix - name) : strlen(name)));

    call->runtime_id = id;
    call->runtime_name = intern(plain);
    free(plain);
    for (size_t i = 0; i < ARRAY_SIZE(driver_calls); i++) {
        if (strcmp(driver_calls[i][0], call->runtime_name) == 0)
            return driver_calls[i][1];
    }
    return NULL;
}

static void resolve_driver(struct step *step, const char *name)
{
    step->api.driver_id = step_word(step, &driver_call_words, name, 0);
    step->api.driver_name = name;
    if (starts_with(name, "cuLaunchKernelEx"))
        step->api.params = PARAMS_KERNEL_EX;
    else if (starts_with(name, "cuLaunchKernel") || starts_with(name, "cuLaunchCooperativeKernel"))
        step->api.params = PARAMS_KERNEL;
    else if (starts_with(name, "cuGraphLaunch"))
        step->api.params = PARAMS_GRAPH;
}

void call_resolve(struct step *step)
{
    const char *name = step->call ? step->call : step->command->call;

    if (!name || strcmp(name, "none") == 0)
        return;
    step->api.same = strcmp(name, "same") == 0;
    if (step->api.same)
        return;

    int id = words_find(&runtime_call_words, name);

    if (id > 0)
        name = resolve_runtime(&step->api, id, name);
    if (step->driver)
        name = step->driver;
    if (name && strcmp(name, "none") != 0)
        resolve_driver(step, name);
}

static void fill_params(struct params *params, const struct step *step)
{
    /* One handle for each name, as a module has one for each function. */
    CUfunction function = (CUfunction)step->name;
    const int64_t *grid = step->grid, *block = step->block;
    CUstream stream = stream_handle(step);

    params->config = (CUlaunchConfig){
        grid[0], grid[1], grid[2], block[0], block[1], block[2], step->dynamic_shared,
        stream,  NULL,    0};
    if (step->api.params == PARAMS_KERNEL_EX)
        params->kernel_ex = (cuLaunchKernelEx_params){.config = &params->config, .f = function};
    else if (step->api.params == PARAMS_GRAPH)
        params->graph = (cuGraphLaunch_params){(CUgraphExec)params, stream};
    else
        params->kernel = (cuLaunchKernel_params){function, grid[0],  grid[1],  grid[2],
                                                 block[0], block[1], block[2], step->dynamic_shared,
                                                 stream,   NULL,     NULL};
}

static void notify(CUpti_CallbackDomain domain, uint32_t id, CUpti_CallbackData *data, int *result)
{
    data->callbackSite = result ? CUPTI_API_EXIT : CUPTI_API_ENTER;
    data->functionReturnValue = result;
    if (id)
        driver_notify(domain, id, data);
}

static void record_runtime_call(const struct step *step, uint32_t correlation, int64_t start_ns)
{
    if (!step->api.runtime_id || !(driver_enabled_kinds() & KIND_BIT(CUPTI_ACTIVITY_KIND_RUNTIME)))
        return;

    CUpti_ActivityAPI record = {
        .kind = CUPTI_ACTIVITY_KIND_RUNTIME,
        .cbid = step->api.runtime_id,
        .processId = getpid(),
        .threadId = gettid(),
        .correlationId = correlation,
        .returnValue = step->result,
    };

    driver_record(&record, &(struct timing){.start = start_ns, .end = wall_ns()}, 0);
}

static void stay_in_call(const struct call *call, int64_t until_ns)
{
    int building = call->driver_name && starts_with(call->driver_name, "cuGraphInstantiate");

    playjob_driver.building_graphs += building;
    clock_wait_until(until_ns);
    playjob_driver.building_graphs -= building;
}

void call_make(const struct step *step, void (*body)(const struct step *, uint32_t correlation))
{
    static const struct params no_params;
    const struct call *call = &step->api;
    struct params params = no_params;
    uint64_t client_data[2] = {0};
    int result = (int)step->result;
    CUpti_CallbackData outer = {
        .functionName = call->runtime_name,
        .functionParams = &no_params,
        .symbolName = step->name,
        .context = driver_context(step),
        .contextUid = driver_context_id(step),
        .correlationData = &client_data[0],
        .correlationId = call->same ? last_correlation : ++last_correlation,
    };
    CUpti_CallbackData inner = outer;

    inner.functionName = call->driver_name;
    inner.functionParams = &params;
    inner.correlationData = &client_data[1];
    if (call->params != PARAMS_NONE)
        fill_params(&params, step);

    notify(CUPTI_CB_DOMAIN_RUNTIME_API, call->runtime_id, &outer, NULL);
    notify(CUPTI_CB_DOMAIN_DRIVER_API, call->driver_id, &inner, NULL);
    clock_slip(step);
    int64_t start_ns = wall_ns();
    if (body && result == 0)
        body(step, outer.correlationId);
    if (step->took)
        stay_in_call(call, start_ns + step->took);
    notify(CUPTI_CB_DOMAIN_DRIVER_API, call->driver_id, &inner, &result);
    notify(CUPTI_CB_DOMAIN_RUNTIME_API, call->runtime_id, &outer, &result);
    record_runtime_call(step, outer.correlationId, start_ns);
}

static void run_call(const struct step *step)
{
    call_make(step, NULL);
}

static void run_correlation(const struct step *step)
{
    last_correlation = step->value - 1;
}

const struct command call_commands[] = {
    {.name = "call", .run = run_call, .bare = "call"},
    {.name = "correlation", .run = run_correlation, .bare = "value"},
    {0},
};
