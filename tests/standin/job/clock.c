#include <dlfcn.h>
#include <unistd.h>

#include "tests/standin/job/job.h"

/* The last part of a wait is spun, so that short recorded calls keep their length. */
#define SPIN_NS (200 * NS_PER_US)
#define LONGEST_SLEEP_NS (100 * NS_PER_MS)

typedef int clock_function(clockid_t clock, struct timespec *now);

static _Atomic int64_t origin_ns, stepped_ns;

/* It replaces libc's for the whole process, so that the agent sees a step of the clock too. */
EXPORTED int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    static clock_function *_Atomic real;

    if (!real)
        real = (clock_function *)dlsym(RTLD_NEXT, "clock_gettime");

    int result = real(clock_id, tp);

    if (result == 0 && clock_id == CLOCK_REALTIME && stepped_ns) {
        int64_t ns = tp->tv_sec * NS_PER_S + tp->tv_nsec + stepped_ns;

        *tp = (struct timespec){ns / NS_PER_S, ns % NS_PER_S};
    }
    return result;
}

void clock_start(void)
{
    origin_ns = wall_ns();
}

int64_t clock_resolve(struct moment moment)
{
    if (moment.base == MOMENT_RAW)
        return moment.ns;
    return moment.ns + (moment.base == MOMENT_FROM_ORIGIN ? origin_ns : wall_ns());
}

void clock_wait_until(int64_t time_ns)
{
    for (int64_t left; (left = time_ns - wall_ns()) > 0;) {
        if (left > SPIN_NS)
            usleep(((left < LONGEST_SLEEP_NS ? left : LONGEST_SLEEP_NS) - SPIN_NS) / NS_PER_US);
    }
}

void clock_await(const struct step *step)
{
    if (step->at.base != MOMENT_UNSET)
        clock_wait_until(clock_resolve(step->at));
}

void clock_slip(const struct step *step)
{
    if (step->at.base == MOMENT_FROM_ORIGIN)
        origin_ns = wall_ns() - step->at.ns;
}

static void run_origin(const struct step *step)
{
    origin_ns = clock_resolve(step->start);
}

static void run_wait(const struct step *step)
{
    clock_wait_until(wall_ns() + step->took);
}

static void run_step_clock(const struct step *step)
{
    stepped_ns += step->value;
    origin_ns += step->value;
    streams_clock_stepped(step->value);
}

const struct command clock_commands[] = {
    {.name = "origin", .run = run_origin, .bare = "start"},
    {.name = "wait", .run = run_wait, .bare = "took"},
    {.name = "step_clock", .run = run_step_clock, .bare = "value"},
    {0},
};
