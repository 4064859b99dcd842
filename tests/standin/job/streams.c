#include <pthread.h>

#include "tests/standin/job/job.h"

#define MAX_STREAMS 256

/* A destroyed stream's slot, and so its handle, goes to the next new stream. */
struct stream {
    struct CUstream_st handle;
    uint32_t context;
    bool live;
    bool held;
    int64_t tail_ns; /* when its queue ends; while it is held, counted from the release */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct stream streams[MAX_STREAMS];
static size_t slots_used;

uint32_t stream_id(const struct step *step)
{
    return or_else(step->stream, DEFAULT_STREAM_ID);
}

/* Returns with `lock` held. */
static struct stream *lock_stream(const struct step *step)
{
    struct stream wanted = {{stream_id(step)}, driver_context_id(step), .live = true};
    struct stream *vacant = NULL;

    pthread_mutex_lock(&lock);
    for (struct stream *stream = streams; stream < streams + slots_used; stream++) {
        if (!stream->live)
            vacant = stream;
        else if (stream->handle.id == wanted.handle.id && stream->context == wanted.context)
            return stream;
    }
    if (!vacant && slots_used == MAX_STREAMS)
        step_fail(step, "too many streams");
    if (!vacant)
        vacant = &streams[slots_used++];
    *vacant = wanted;
    return vacant;
}

CUstream stream_handle(const struct step *step)
{
    if (stream_id(step) == DEFAULT_STREAM_ID)
        return NULL;

    struct stream *stream = lock_stream(step);

    pthread_mutex_unlock(&lock);
    return &stream->handle;
}

struct timing timing_of(const struct step *step, int64_t start_ns)
{
    struct timing timing = {.start = step->start.base ? clock_resolve(step->start) : start_ns};

    timing.end = step->end.base ? clock_resolve(step->end)
                                : (int64_t)((uint64_t)timing.start + (uint64_t)step->dur);
    if (step->start.base != MOMENT_RAW && step->end.base != MOMENT_RAW)
        timing.finishes_ns = timing.end;
    return timing;
}

struct timing stream_enqueue(const struct step *place, const struct step *work, int64_t now_ns)
{
    struct stream *stream = lock_stream(place);
    struct timing timing = timing_of(work, stream->tail_ns > now_ns ? stream->tail_ns : now_ns);

    if (stream->held) {
        int64_t end_ns = stream->tail_ns + work->dur;

        timing = (struct timing){stream->tail_ns, end_ns, end_ns, HOLD_QUEUED};
    } else if (work->hold) {
        timing = (struct timing){.start = timing.start, .hold = HOLD_RUNNING};
        stream->held = true;
        stream->tail_ns = 0;
    }
    if (timing.finishes_ns > stream->tail_ns)
        stream->tail_ns = timing.finishes_ns;
    pthread_mutex_unlock(&lock);
    return timing;
}

void streams_drain(void)
{
    int64_t last_ns = 0;

    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < slots_used; i++) {
        if (streams[i].tail_ns > last_ns)
            last_ns = streams[i].tail_ns;
    }
    pthread_mutex_unlock(&lock);
    clock_wait_until(last_ns);
}

void streams_clock_stepped(int64_t by_ns)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < slots_used; i++) {
        if (!streams[i].held)
            streams[i].tail_ns += by_ns;
    }
    if (playjob_driver.tracer)
        playjob_driver.tracer->clock_stepped(by_ns);
    pthread_mutex_unlock(&lock);
}

static void run_release(UNUSED const struct step *step)
{
    pthread_mutex_lock(&lock);
    int64_t now_ns = wall_ns();
    for (size_t i = 0; i < slots_used; i++) {
        if (streams[i].held)
            streams[i].tail_ns += now_ns;
        streams[i].held = false;
    }
    if (playjob_driver.tracer)
        playjob_driver.tracer->release(now_ns);
    pthread_mutex_unlock(&lock);
}

static void synchronize(UNUSED const struct step *step, UNUSED uint32_t correlation)
{
    streams_drain();
}

static void run_sync(const struct step *step)
{
    call_make(step, synchronize);
}

static void destroy_stream(const struct step *step, UNUSED uint32_t correlation)
{
    driver_notify_resource(CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, step, stream_handle(step));
    lock_stream(step)->live = false;
    pthread_mutex_unlock(&lock);
}

static void run_destroy_stream(const struct step *step)
{
    call_make(step, destroy_stream);
}

static void destroy_context(const struct step *step, UNUSED uint32_t correlation)
{
    streams_drain();
    driver_notify_resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, step, NULL);
}

static void run_reset(const struct step *step)
{
    call_make(step, destroy_context);
    driver_notify_resource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, step, NULL);
}

const struct command stream_commands[] = {
    {.name = "release", .run = run_release},
    {.name = "sync", .run = run_sync, .call = "cudaDeviceSynchronize_v3020"},
    {"destroy_stream", run_destroy_stream, "cudaStreamDestroy_v5050", "stream"},
    {.name = "reset", .run = run_reset, .call = "cudaDeviceReset_v3020"},
    {0},
};
