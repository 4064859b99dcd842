/*
 * The agent's state machine, and the one owner of its hold on CUPTI.
 *
 *   WAITING ──a level that records──▶ TRACING ◀──the guest is done── ASIDE
 *                                        └──another profiler calls──▶
 *   any state ──a CUPTI error, or exit──▶ STOPPED
 *
 * Its thread flushes CUPTI's buffers and makes the changes that can wait. The job's threads make
 * those that cannot, under a lock that they wait on for a bounded time.
 */
#pragma once

#include "agent/cupti_library.h"
#include "agent/settings.h"

/* Takes CUPTI at once if the level needs it. The settings must outlive the agent. */
void tracer_init(const struct settings *settings);

/* The thread's body. It returns after tracer_finish, with CUPTI's last records delivered. */
void tracer_run(void);

/* These two are safe anywhere, signal handlers too. */
void tracer_wake(void);
void tracer_finish(void);

/* From here on the tracer calls nothing and takes no lock: for a forked child, and after exit. */
void tracer_abandon(void);

/* After `duration_ns`, unless that is 0, the last level that had no duration returns. */
void tracer_set_level(Wl__Level level, uint64_t duration_ns);

/* From CUPTI's callbacks. */
void tracer_set_capturing(bool capturing);
void tracer_drop_callback(unsigned call);
void tracer_note_cuda_is_up(void);
void tracer_note_fatal_error(CUptiResult result, const char *message);

/* Another profiler is about to call CUPTI. The tracer returns once guest_is_done. */
void tracer_step_aside(void);
