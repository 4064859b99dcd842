#include "agent/tracer.h"

#include <errno.h>
#include <pthread.h>
#include <sys/param.h>

#include "agent/bell.h"
#include "agent/buffers.h"
#include "agent/callbacks.h"
#include "agent/catalog.h"
#include "agent/cupti_clock.h"
#include "agent/guest.h"
#include "agent/lanes.h"
#include "agent/launches.h"
#include "agent/notes.h"
#include "agent/recording.h"

#define FLUSH_PERIOD_NS (200 * NS_PER_MS)
/* The longest that one of the job's threads waits for the tracer or the pump. */
#define JOB_WAIT_NS NS_PER_S
#define LEVEL_DURATION_MAX_NS (NS_PER_S * 3600 * 24 * 365)

enum state {
    WAITING,
    TRACING,
    ASIDE,
    STOPPED,
};

static struct {
    /* Taken first. No buffer callback takes it, so it can be held across a flush. */
    pthread_mutex_t lock;
    const struct settings *settings;
    enum state state;
    Wl__Level level;
    CUpti_SubscriberHandle subscriber; /* the agent's own or the guest's */
    bool whole_graphs;
    bool devices_listed;
    bool unusable; /* CUPTI could not be started, and it is too late now */
} tracer = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* What is asked of the tracer without its lock. */
static struct {
    pthread_mutex_t lock; /* for the three levels; nothing else is locked under it */
    Wl__Level lasting_level, passing_level;
    int64_t passing_until_ns;
    atomic_bool capturing, cuda_is_up, cupti_failed, finish, abandoned;
    struct bell bell;
} asked = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool records(Wl__Level level)
{
    return level >= WL__LEVEL__LEVEL_GPU;
}

static Wl__Level wanted_level(void)
{
    pthread_mutex_lock(&asked.lock);
    Wl__Level level =
        monotonic_ns() < asked.passing_until_ns ? asked.passing_level : asked.lasting_level;
    pthread_mutex_unlock(&asked.lock);
    return level;
}

/* The level in force, which is `standby` outside the capture window. */
static Wl__Level effective_level(void)
{
    return atomic_load(&asked.capturing) ? tracer.level
                                         : MIN(tracer.level, WL__LEVEL__LEVEL_STANDBY);
}

static bool release_cupti(void)
{
    bool ok = recording_apply(tracer.subscriber, &(struct recording){0});

    if (tracer.state != WAITING) /* until then no buffers are registered */
        ok &= recording_flush(true);
    if (tracer.subscriber != guest_subscriber())
        ok &= CUPTI_TRY(Unsubscribe, tracer.subscriber);
    tracer.subscriber = NULL;
    return ok;
}

static void stand_down(Wl__LossCause cause)
{
    if (tracer.subscriber && !atomic_load(&asked.cupti_failed))
        release_cupti();
    tracer.state = STOPPED;
    lanes_set_open(false);
    launches_request_forget();
    note_gap_open(cause);
    note_diagnostic("tracing has stopped; the job goes on");
}

static void give_up(void)
{
    stand_down(WL__LOSS_CAUSE__LOSS_CAUSE_CUPTI_DROPPED);
}

static void apply_level(void)
{
    struct recording wanted = {
        .level = effective_level(),
        .whole_graphs = tracer.whole_graphs,
        .watch_lifecycle = true,
        .watch_profiler = tracer.settings->capture_on_request,
        .cuda_is_up = atomic_load(&asked.cuda_is_up),
    };

    if (tracer.state == STOPPED)
        return;
    lanes_set_open(wanted.level >= WL__LEVEL__LEVEL_CALLS);
    if (tracer.state == TRACING && !recording_apply(tracer.subscriber, &wanted))
        give_up();
}

static void fall_back_to_nodes(const char *reason)
{
    if (tracer.whole_graphs)
        note_diagnostic("WARPLINE_GRAPHS=whole cannot %s; recording graphs by node", reason);
    tracer.whole_graphs = false;
}

/* Stands down if it fails. */
static bool subscribe(void)
{
    CUpti_SubscriberHandle subscriber = guest_subscriber();
    CUptiResult result =
        subscriber ? CUPTI_SUCCESS : cupti.Subscribe(&subscriber, on_callback, NULL);

    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
        note_diagnostic("another profiler took CUPTI first");
        stand_down(WL__LOSS_CAUSE__LOSS_CAUSE_OTHER_PROFILER);
    } else if (!cupti_check(result, "cuptiSubscribe")) {
        give_up();
    } else {
        tracer.subscriber = subscriber;
    }
    return result == CUPTI_SUCCESS;
}

/* Without them, threads that launch at the same time queue up for one buffer. */
static bool ask_for_thread_buffers(void)
{
    size_t size = sizeof(uint8_t);
    uint8_t on = 1;

    return cupti.version < CUPTI_VERSION_12_3 ||
           CUPTI_TRY(ActivitySetAttribute, CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, &size,
                     &on);
}

static bool register_buffers(void)
{
    return CUPTI_TRY(ActivityRegisterCallbacks, on_buffer_requested, on_buffer_completed);
}

/*
 * CUPTI's first start crashes any thread that is instantiating or destroying a graph just then, and
 * only at injection can there be none. A subscription starts it; the place is left free again.
 */
static bool warm_cupti(void)
{
    CUpti_SubscriberHandle subscriber;

    if (!cupti_load(tracer.settings->cupti_path))
        return false;

    CUptiResult result = cupti.Subscribe(&subscriber, on_callback, NULL);
    return result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED ||
           (cupti_check(result, "cuptiSubscribe") && CUPTI_TRY(Unsubscribe, subscriber));
}

static void take_cupti(void)
{
    if (tracer.unusable || !cupti_load(tracer.settings->cupti_path)) {
        give_up();
        return;
    }
    if (!subscribe())
        return;
    if (!catalog_learn() || !ask_for_thread_buffers() || !register_buffers()) {
        give_up();
        return;
    }
    if (tracer.settings->coexist)
        guest_watch();
    tracer.state = TRACING;
}

static void return_from_aside(void)
{
    size_t dropped;

    if (!subscribe())
        return;
    /* What is left of the guest's buffers and of its count of dropped records is not the agent's.
     */
    if (!register_buffers() || !CUPTI_TRY(ActivityFlushAll, 0) ||
        !CUPTI_TRY(ActivityGetNumDroppedRecords, NULL, 0, &dropped) || !cupti_clock_learn()) {
        give_up();
        return;
    }
    note_log(VERBOSITY_DEBUG, "the other profiler is done");
    guest_set_active(false);
    buffers_set_unreadable(false);
    tracer.state = TRACING;
    apply_level();
    if (tracer.state == TRACING)
        note_gap_close();
}

static void follow_level(void)
{
    Wl__Level level = wanted_level();

    if (level != tracer.level && tracer.state != STOPPED) {
        tracer.level = level;
        if (tracer.state == WAITING && records(level)) {
            fall_back_to_nodes("start once CUDA is up");
            atomic_store(&asked.cuda_is_up, true);
            take_cupti();
            if (tracer.state == TRACING && !cupti_clock_check())
                give_up();
        }
        apply_level();
        note_level(level);
    }
}

/* Asked for from this thread, the devices get a buffer that no running kernel can hold back. */
static bool list_devices(void)
{
    if (tracer.devices_listed || !records(tracer.level))
        return true;
    tracer.devices_listed = true;
    return CUPTI_TRY(ActivityEnableAndDump, CUPTI_ACTIVITY_KIND_DEVICE);
}

static void collect(bool last)
{
    if (buffers_ran_out()) {
        note_diagnostic("no memory for CUPTI's buffers");
        give_up();
    } else if (!list_devices() || !cupti_clock_follow() || !recording_flush(last)) {
        give_up();
    }
}

static void tick(bool last)
{
    if (tracer.state != STOPPED && atomic_load(&asked.cupti_failed))
        give_up();
    if (last) {
        lanes_set_open(false); /* the tick before may have opened them after exit began */
    } else {
        follow_level();
        if (tracer.state == ASIDE && guest_is_done())
            return_from_aside();
        apply_level(); /* in case one of the job's threads could not get the lock */
    }
    if (tracer.state == TRACING && atomic_load(&asked.cuda_is_up))
        collect(last);
    if (last)
        tracer.state = STOPPED;
}

void tracer_init(const struct settings *settings)
{
    pthread_mutex_lock(&tracer.lock);
    tracer.settings = settings;
    tracer.level = asked.lasting_level = settings->level;
    tracer.whole_graphs = settings->whole_graphs;
    atomic_store(&asked.capturing, !settings->capture_on_request);
    note_level(tracer.level);
    if (records(tracer.level))
        take_cupti();
    else if (!settings->cold_standby)
        tracer.unusable = !warm_cupti();
    apply_level();
    pthread_mutex_unlock(&tracer.lock);
}

void tracer_run(void)
{
    for (bool last = false; !last;) {
        bell_wait(&asked.bell, FLUSH_PERIOD_NS);
        last = atomic_load(&asked.finish);
        pthread_mutex_lock(&tracer.lock);
        if (tracer.settings && !atomic_load(&asked.abandoned))
            tick(last);
        pthread_mutex_unlock(&tracer.lock);
    }
}

void tracer_wake(void)
{
    bell_ring(&asked.bell);
}

void tracer_finish(void)
{
    atomic_store(&asked.finish, true);
    bell_ring(&asked.bell);
}

void tracer_abandon(void)
{
    atomic_store(&asked.abandoned, true);
}

void tracer_set_level(Wl__Level level, uint64_t duration_ns)
{
    if ((unsigned)level > WL__LEVEL__LEVEL_FULL) {
        note_diagnostic("collectord asked for level %d, which this agent does not have", level);
        return;
    }
    pthread_mutex_lock(&asked.lock);
    *(duration_ns ? &asked.passing_level : &asked.lasting_level) = level;
    asked.passing_until_ns = monotonic_ns() + (int64_t)MIN(duration_ns, LEVEL_DURATION_MAX_NS);
    pthread_mutex_unlock(&asked.lock);
    bell_ring(&asked.bell);
}

/* The job's thread may hold a lock of the driver's that the tracer's thread is waiting for. */
static bool lock_from_job(void)
{
    int64_t deadline_ns = wall_ns() + JOB_WAIT_NS;
    struct timespec deadline = {deadline_ns / NS_PER_S, deadline_ns % NS_PER_S};

    return !atomic_load(&asked.abandoned) && pthread_mutex_timedlock(&tracer.lock, &deadline) == 0;
}

static void apply_level_from_job(void)
{
    if (lock_from_job()) {
        apply_level();
        pthread_mutex_unlock(&tracer.lock);
    }
    bell_ring(&asked.bell);
}

void tracer_set_capturing(bool capturing)
{
    if (tracer.settings->capture_on_request &&
        atomic_exchange(&asked.capturing, capturing) != capturing)
        apply_level_from_job();
}

/* If the lock is busy, the job's next such call tries again. */
void tracer_drop_callback(unsigned call)
{
    if (atomic_load(&asked.abandoned) || pthread_mutex_trylock(&tracer.lock) != 0)
        return;
    if (tracer.state == TRACING && !atomic_load(&asked.cupti_failed) &&
        !recording_drop_callback(tracer.subscriber, call))
        give_up();
    pthread_mutex_unlock(&tracer.lock);
}

void tracer_note_cuda_is_up(void)
{
    if (!atomic_exchange(&asked.cuda_is_up, true))
        apply_level_from_job();
}

/* CUPTI now finalizes itself, and any further call would start it again. */
void tracer_note_fatal_error(CUptiResult result, const char *message)
{
    buffers_set_unreadable(true);
    atomic_store(&asked.cupti_failed, true);
    note_diagnostic("CUPTI shut itself down with error %d: %s", result, message ? message : "");
    bell_ring(&asked.bell);
}

void tracer_step_aside(void)
{
    int saved_errno = errno;

    if (lock_from_job()) {
        if (tracer.state == TRACING) {
            note_log(VERBOSITY_DEBUG, "stepping aside for another profiler");
            note_gap_open(WL__LOSS_CAUSE__LOSS_CAUSE_OTHER_PROFILER);
            fall_back_to_nodes("go on after another profiler");
            tracer.state = ASIDE;
            if (!release_cupti())
                give_up();
            /* The guest may change CUPTI's clock, or finalize it and free the records' names. */
            buffers_wait_read(JOB_WAIT_NS);
        }
        pthread_mutex_unlock(&tracer.lock);
    }
    guest_set_active(true);
    errno = saved_errno;
}
