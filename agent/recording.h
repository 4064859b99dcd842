/*
 * What CUPTI has been asked for: the activity kinds and callbacks of a level.
 * The tracer calls this under its lock. A function that returns false has left a diagnostic.
 */
#pragma once

#include "agent/cupti_library.h"
#include "proto/batch.pb-c.h"

struct recording {
    Wl__Level level;      /* below `gpu`, nothing is recorded */
    bool whole_graphs;    /* once off, it must stay off: CUPTI crashes on graphs made meanwhile */
    bool watch_lifecycle; /* CUDA's start, streams' ends and CUPTI's own failure */
    bool watch_profiler;  /* cuProfilerStart and cuProfilerStop */
    bool cuda_is_up;      /* unified-memory counters cannot be set before */
};

/* Enables and disables whatever differs from the last call. It goes on past an error. */
bool recording_apply(CUpti_SubscriberHandle subscriber, const struct recording *wanted);

/* Turns off a call's callback, unless it is wanted. No thread may be in that call. */
bool recording_drop_callback(CUpti_SubscriberHandle subscriber, unsigned call);

/* Notes the records that CUPTI dropped, after flushing. A forced flush ends unfinished records. */
bool recording_flush(bool forced);

/* Any thread may ask these. */
bool recording_has_call(unsigned call);
bool recording_wants_callback(unsigned call);
bool recording_was_paused(int64_t time_ns);
