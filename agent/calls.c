#include "agent/calls.h"

#include <execinfo.h>

#include "agent/kept.h"
#include "agent/lanes.h"
#include "common/hash.h"
#include "common/util.h"

static atomic_uint stream_epoch = 1;

void calls_forget_streams(void)
{
    atomic_fetch_add(&stream_epoch, 1);
}

static CUstream launch_stream(enum call_role role, const void *parameters)
{
    const CUlaunchConfig *config;

    switch (role) {
    case ROLE_LAUNCH_KERNEL:
        return ((const cuLaunchKernel_params *)parameters)->hStream;
    case ROLE_LAUNCH_KERNEL_EX:
        config = ((const cuLaunchKernelEx_params *)parameters)->config;
        return config ? config->hStream : NULL;
    case ROLE_LAUNCH_COOPERATIVE:
        return ((const cuLaunchCooperativeKernel_params *)parameters)->hStream;
    default:
        return ((const cuGraphLaunch_params *)parameters)->hStream;
    }
}

/* The number that the stream has in activity records, or 0 if CUPTI cannot say. */
static uint32_t stream_id(struct lane *lane, const struct call *call,
                          const CUpti_CallbackData *data)
{
    CUstream handle = data->functionParams ? launch_stream(call->role, data->functionParams) : NULL;
    const void *key = !handle && call->per_thread_stream ? CU_STREAM_PER_THREAD : handle;
    struct known_stream *known = &lane->streams[hash_mix(0, (uintptr_t)key) % STREAM_CACHE_SIZE];
    uint32_t epoch = atomic_load_explicit(&stream_epoch, memory_order_relaxed);

    if (known->epoch != epoch || known->handle != key || known->context != data->context) {
        *known = (struct known_stream){.context = data->context, .handle = key, .epoch = epoch};
        if (!data->context || cupti.GetStreamIdEx(data->context, handle, call->per_thread_stream,
                                                  &known->id) != CUPTI_SUCCESS)
            known->id = 0;
    }
    return known->id;
}

static void record_work(struct lane *lane, enum event_type type, const struct open_call *open)
{
    struct work_event *event = lane_reserve(lane, type, sizeof(*event));

    if (event) {
        event->correlation_id = open->correlation_id;
        event->start_ns = open->start_ns;
        lane_commit(lane, &event->header);
    }
}

static void record_launch(struct lane *lane, const struct call *call,
                          const CUpti_CallbackData *data)
{
    uint32_t stream = stream_id(lane, call, data);
    struct launch_event *event = lane_reserve(lane, EVENT_LAUNCH, sizeof(*event));

    if (event) {
        event->correlation_id = data->correlationId;
        event->stream = stream;
        event->is_graph = call->role == ROLE_LAUNCH_GRAPH;
        event->name = event->is_graph ? "cuGraphLaunch" : keep_name(data->symbolName);
        lane_commit(lane, &event->header);
    }
}

/* CUPTI's allocation records have a field for the caller, but leave it 0. */
static void record_stack(struct lane *lane, const struct open_call *open)
{
    struct stack_event *event = lane_reserve(lane, EVENT_STACK, sizeof(*event));

    if (event) {
        event->correlation_id = open->correlation_id;
        event->call = open->call;
        event->depth = backtrace(event->frames, STACK_DEPTH_MAX);
        lane_commit(lane, &event->header);
    }
}

static struct open_call *find_open(struct lane *lane, uint32_t correlation_id)
{
    for (unsigned i = lane->open_call_count; i-- > 0;)
        if (lane->open_calls[i].correlation_id == correlation_id)
            return &lane->open_calls[i];
    return NULL;
}

static struct open_call *open_call(struct lane *lane, unsigned call, uint32_t correlation_id)
{
    /* Calls do not nest this deep: these are calls whose callbacks were turned off midway. */
    if (lane->open_call_count == OPEN_CALLS_MAX)
        lane->open_call_count = 0;

    struct open_call *open = &lane->open_calls[lane->open_call_count++];
    *open =
        (struct open_call){.start_ns = wall_ns(), .correlation_id = correlation_id, .call = call};
    return open;
}

void calls_enter(unsigned call, const CUpti_CallbackData *data)
{
    if (!lanes_are_open())
        return;

    struct lane *lane = lane_get();
    if (!lane) {
        lanes_count_dropped(WL__CATEGORY__CATEGORY_API_CALL);
        return;
    }

    enum call_role role = catalog[call].role;
    struct open_call *open = find_open(lane, data->correlationId);
    bool announced = open && catalog[open->call].role >= ROLE_WORK;

    if (!open)
        open = open_call(lane, call, data->correlationId);
    if (role == ROLE_ALLOCATE && open->call == call)
        record_stack(lane, open);
    if (role >= ROLE_WORK && !announced)
        record_work(lane, EVENT_WORK, open);
    if (role > ROLE_WORK)
        record_launch(lane, &catalog[call], data);
}

static uint32_t call_result(unsigned call, const CUpti_CallbackData *data)
{
    if (catalog[call].role == ROLE_NO_RESULT || !data->functionReturnValue)
        return 0;
    return *(const uint32_t *)data->functionReturnValue;
}

void calls_exit(unsigned call, const CUpti_CallbackData *data)
{
    struct lane *lane = lane_find();
    const struct open_call *open = lane ? find_open(lane, data->correlationId) : NULL;

    if (!open || open->call != call)
        return;
    lane->open_call_count = open - lane->open_calls;

    uint32_t result = call_result(call, data);
    struct call_event *event = lane_reserve(lane, EVENT_CALL, sizeof(*event));
    if (event) {
        event->correlation_id = open->correlation_id;
        event->start_ns = open->start_ns;
        event->end_ns = wall_ns();
        event->result = result;
        event->call = call;
        lane_commit(lane, &event->header);
    } else {
        lanes_count_dropped(WL__CATEGORY__CATEGORY_API_CALL);
    }
    if (result != 0 && catalog[call].role >= ROLE_WORK)
        record_work(lane, EVENT_NO_WORK, open);
}

void calls_note_capture(void)
{
    struct lane *lane = lane_find();

    if (lane && lane->open_call_count > 0)
        record_work(lane, EVENT_NO_WORK, &lane->open_calls[lane->open_call_count - 1]);
}
