/*
 * Judges, from the times at which an agent sealed its batches, whether collectord's slowness is
 * about to overflow that agent's memory.
 *
 * An agent that overflows loses records outright. If collectord sheds their detail first, it reads
 * faster and the rollups stay whole. The backlog is the process's rate times how far it has fallen
 * behind, so the busiest process is the first to be shed and a quiet one never is.
 */
#pragma once

#include <stdbool.h>

#include "common/util.h"

/* An agent holds 3 to 4 million records. */
#define SHED_BACKLOG_RECORDS 1500000
#define SHED_BACKLOG_RECORDS_PATIENT 2500000
#define SHED_DELAY_NS (10 * NS_PER_S)
#define QUIET_RECORDS_PER_S 10000

/* Start from zeros. */
struct pace {
    int64_t sealed_ns;    /* of the last batch */
    int64_t least_age_ns; /* of any batch when it was taken: after an outage, it is shrinking */
    int64_t on_time_ns;   /* when the last batch that was not delayed was sealed */
    int64_t records;      /* since then */
};

/* Notes a batch, and returns whether it is worth shedding. `patient` puts that off for longer. */
bool pace_is_too_fast(struct pace *pace, int64_t sealed_ns, int64_t now_ns, int64_t records,
                      bool patient);
