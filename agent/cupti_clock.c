#include "agent/cupti_clock.h"

#include <sys/param.h>

#include "agent/cupti_library.h"
#include "agent/timebase.h"
#include "common/util.h"

#define CLOCK_READINGS 5
#define OTHER_CLOCK_NS NS_PER_S
#define FIRST_BASELINE_NS (10 * NS_PER_MS)

static bool learned;

/* Of several readings, the one that the wall clock brackets most tightly is the truest. */
static bool sample_clock(bool restart)
{
    int64_t best_width = INT64_MAX, best_wall = 0;
    uint64_t best_time = 0;

    for (int i = 0; i < CLOCK_READINGS; i++) {
        int64_t before = wall_ns();
        uint64_t time = 0;

        if (!CUPTI_TRY(GetTimestamp, &time))
            return false;

        int64_t width = wall_ns() - before;
        if (width < best_width) {
            best_width = width;
            best_wall = before + width / 2;
            best_time = time;
        }
    }
    timebase_sample(best_time, best_wall, restart);
    return true;
}

bool cupti_clock_learn(void)
{
    learned = true;
    if (!sample_clock(true))
        return false;
    nanosleep(&(struct timespec){.tv_nsec = FIRST_BASELINE_NS}, NULL);
    return sample_clock(false);
}

bool cupti_clock_check(void)
{
    uint64_t time = 0;

    if (!CUPTI_TRY(GetTimestamp, &time))
        return false;

    uint64_t wall = wall_ns();
    return MAX(time, wall) - MIN(time, wall) <= OTHER_CLOCK_NS || cupti_clock_learn();
}

bool cupti_clock_follow(void)
{
    return !learned || sample_clock(false);
}
