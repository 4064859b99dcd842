#include "agent/timebase.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "agent/notes.h"

/* How far past the clock's readings a time may lie. Updates can stall while the job is stopped. */
#define SLACK_NS (60 * NS_PER_S)
/* The wall clock has stepped if it moves this far against the monotonic one. */
#define STEP_NS (100 * NS_PER_MS)
/* Closer than this, CUPTI's clock is the wall clock. */
#define SAME_CLOCK_NS NS_PER_MS
/* The line's slope is measured over about this long, so that it follows NTP's slewing. */
#define BASELINE_NS (10 * NS_PER_S)

struct line {
    uint64_t cupti_time;
    int64_t wall_ns;
    double ns_per_tick; /* 0 while CUPTI is on the wall clock */
};

static struct {
    pthread_mutex_t lock; /* nothing else is locked under it */
    struct line line;
    uint64_t base_cupti_time;
    int64_t base_monotonic_ns;
    bool settled;
} sampled = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct line line;
static struct span life; /* the wall clock's extremes since the agent was loaded */
static struct span jump; /* the times that the last forward step skipped */
static int64_t now_ns, offset_ns;

/* NVTX ranges can come long before CUDA starts, but not before the agent is loaded. */
__attribute__((constructor)) static void timebase_init(void)
{
    now_ns = life.start_ns = life.end_ns = wall_ns();
    offset_ns = now_ns - clock_ns(CLOCK_BOOTTIME);
}

static void watch_for_step(void)
{
    int64_t before = clock_ns(CLOCK_BOOTTIME);
    int64_t wall = wall_ns();
    int64_t step = wall - before - offset_ns;

    if (clock_ns(CLOCK_BOOTTIME) - before > STEP_NS / 10)
        return; /* descheduled between the readings */
    offset_ns += step;
    if (llabs(step) < STEP_NS)
        return;
    note_diagnostic("the system clock stepped by %+.3f s", (double)step / NS_PER_S);
    if (step > 0)
        jump = (struct span){now_ns, now_ns + step};
}

void timebase_update(void)
{
    watch_for_step();
    now_ns = wall_ns();
    life.start_ns = MIN(life.start_ns, now_ns);
    life.end_ns = MAX(life.end_ns, now_ns);

    pthread_mutex_lock(&sampled.lock);
    line = sampled.line;
    pthread_mutex_unlock(&sampled.lock);
}

int64_t timebase_now(void)
{
    return now_ns;
}

/* The step came a moment after jump.start_ns, so a span across it holds the jump's middle. */
static bool is_astride_step(struct span span)
{
    int64_t length = jump.end_ns - jump.start_ns;
    int64_t middle = jump.start_ns + length / 2;

    return span.start_ns < middle && span.end_ns >= jump.end_ns &&
           span.end_ns - span.start_ns >= length;
}

bool timebase_is_valid(struct span span)
{
    if (span.start_ns > span.end_ns || span.start_ns <= 0)
        return false;
    /* The clock may have stepped since the last update. */
    if (span.start_ns < life.start_ns - SLACK_NS || span.end_ns > now_ns + STEP_NS) {
        if (llabs(wall_ns() - now_ns) > STEP_NS)
            timebase_update();
        if (span.start_ns < life.start_ns - SLACK_NS || span.end_ns > life.end_ns + SLACK_NS)
            return false;
    }
    return !is_astride_step(span);
}

/* Returns 0 for a time too far away to convert. */
static int64_t follow_line(uint64_t time)
{
    double distance = (double)(int64_t)(time - line.cupti_time) * line.ns_per_tick;

    return distance > -1e18 && distance < 1e18 ? line.wall_ns + (int64_t)distance : 0;
}

bool timebase_convert(uint64_t start, uint64_t end, struct span *span)
{
    if (line.ns_per_tick > 0 && start && end) {
        *span = (struct span){follow_line(start), follow_line(end)};
        if (timebase_is_valid(*span))
            return true;
    }
    *span = (struct span){(int64_t)start, (int64_t)end};
    return timebase_is_valid(*span);
}

static void measure_slope(uint64_t cupti_time, int64_t monotonic)
{
    int64_t baseline = monotonic - sampled.base_monotonic_ns;

    if (cupti_time <= sampled.base_cupti_time || (sampled.settled && baseline < BASELINE_NS))
        return;
    sampled.line.ns_per_tick = (double)baseline / (double)(cupti_time - sampled.base_cupti_time);
    if (baseline >= BASELINE_NS) {
        sampled.settled = true;
        sampled.base_cupti_time = cupti_time;
        sampled.base_monotonic_ns = monotonic;
    }
}

void timebase_sample(uint64_t cupti_time, int64_t wall_time_ns, bool restart)
{
    int64_t monotonic = monotonic_ns() - (wall_ns() - wall_time_ns);
    uint64_t apart =
        MAX(cupti_time, (uint64_t)wall_time_ns) - MIN(cupti_time, (uint64_t)wall_time_ns);

    pthread_mutex_lock(&sampled.lock);
    sampled.line.cupti_time = cupti_time;
    sampled.line.wall_ns = wall_time_ns;
    if (restart || apart < SAME_CLOCK_NS) {
        sampled.line.ns_per_tick = 0;
        sampled.base_cupti_time = cupti_time;
        sampled.base_monotonic_ns = monotonic;
        sampled.settled = false;
    } else {
        measure_slope(cupti_time, monotonic);
    }
    pthread_mutex_unlock(&sampled.lock);
}
