/*
 * Which times are believable, and what CUPTI's times mean on the wall clock.
 *
 * CUPTI stamps records with CLOCK_REALTIME until another profiler gives it a clock of its own,
 * which stays after that profiler is done. From then on, pairs of readings of the two clocks give a
 * line from one to the other. Everything here but timebase_sample belongs to the pump's thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct span {
    int64_t start_ns, end_ns;
};

/* Reads the clocks and takes up the newest line. Call it before each round of decoding. */
void timebase_update(void);

/* The wall clock at the last update. */
int64_t timebase_now(void);

/* False for times that are zero, reversed, outside the process's life or astride a clock step. */
bool timebase_is_valid(struct span span);

/* Converts a record's times, and says whether they are valid. */
bool timebase_convert(uint64_t start, uint64_t end, struct span *span);

/* Adds a pair of readings. `restart` says that CUPTI's clock may be another one than before. */
void timebase_sample(uint64_t cupti_time, int64_t wall_time_ns, bool restart);
