#include "agent/callbacks.h"

#include <errno.h>

#include "agent/buffers.h"
#include "agent/calls.h"
#include "agent/guest.h"
#include "agent/recording.h"
#include "agent/tracer.h"
#include "agent/vacancy.h"
#include "common/util.h"

static void on_call_enter(unsigned call, const CUpti_CallbackData *data)
{
    if (catalog[call].level == WL__LEVEL__LEVEL_FULL)
        vacancy_enter(call);
    if (recording_has_call(call))
        calls_enter(call, data);
}

static void on_call_exit(unsigned call, const CUpti_CallbackData *data)
{
    calls_exit(call, data);
    if (catalog[call].role == ROLE_PROFILER_START || catalog[call].role == ROLE_PROFILER_STOP)
        tracer_set_capturing(catalog[call].role == ROLE_PROFILER_START);
    if (catalog[call].level == WL__LEVEL__LEVEL_FULL &&
        vacancy_leave(call, !recording_wants_callback(call)))
        tracer_drop_callback(call);
}

static void on_call(unsigned call, const CUpti_CallbackData *data)
{
    if (data->callbackSite == CUPTI_API_ENTER)
        on_call_enter(call, data);
    else
        on_call_exit(call, data);
}

static void on_resource(CUpti_CallbackId id)
{
    switch (id) {
    case CUPTI_CBID_RESOURCE_CU_INIT_FINISHED:
    case CUPTI_CBID_RESOURCE_CONTEXT_CREATED:
        tracer_note_cuda_is_up();
        calls_forget_streams();
        break;
    case CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING:
        calls_forget_streams();
        break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED:
        calls_note_capture();
        break;
    default:
        break;
    }
}

void on_callback(void *unused UNUSED, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                 const void *data)
{
    int saved_errno = errno;

    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API) {
        if (id < CALLBACK_IDS_MAX && catalog[call_number(domain, id)].name)
            on_call(call_number(domain, id), data);
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        on_resource(id);
    } else if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR) {
        const CUpti_StateData *state = data;

        tracer_note_fatal_error(state->notification.result, state->notification.message);
    }
    errno = saved_errno;
    guest_forward_callback(domain, id, data);
}

void on_buffer_requested(uint8_t **records, size_t *size, size_t *max_records)
{
    int saved_errno = errno;

    *max_records = 0;
    if (!guest_forward_request(records, size, max_records))
        buffers_request(records, size);
    errno = saved_errno;
}

void on_buffer_completed(CUcontext context, uint32_t stream, uint8_t *records, size_t size,
                         size_t used)
{
    int saved_errno = errno;

    if (!buffers_complete(records, used))
        guest_forward_completion(context, stream, records, size, used);
    errno = saved_errno;
}
