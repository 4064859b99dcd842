/*
 * Reads CUPTI's clock against the wall clock, for timebase.h. Another profiler may have left its
 * own clock there. The tracer calls this under its lock; false means that CUPTI failed.
 */
#pragma once

#include <stdbool.h>

/* Starts afresh. It takes 10 ms. */
bool cupti_clock_learn(void);

/* Learns the clock only if it is not the wall clock. */
bool cupti_clock_check(void);

/* Takes another reading, if the clock was ever learned. */
bool cupti_clock_follow(void);
