/*
 * The stand-in libcupti.
 *
 *   gate.c       what every call passes through, and the calls that need no state
 *   callbacks.c  the one subscriber
 *   activity.c   which records are wanted, and how each is laid out
 *   buffers.c    the client's buffers, from request to completion
 */
#pragma once

#include "common/util.h"
#include "tests/standin/driver.h"

/* NULL in a process that is not playjob. Valid once any call has passed the gate. */
extern struct driver *driver;

/* Above 0 inside the callbacks from which a flush deadlocks the real CUPTI. */
extern _Thread_local int flush_forbidden;

CUptiResult gate_enter(const char *function, bool needs_driver);

#define PASS_GATE(needs_driver)                                   \
    do {                                                          \
        CUptiResult refusal = gate_enter(__func__, needs_driver); \
        if (refusal != CUPTI_SUCCESS)                             \
            return refusal;                                       \
    } while (0)
#define ENTER() PASS_GATE(true)
#define ENTER_WITHOUT_DRIVER() PASS_GATE(false)

/* Aborts, for a use that crashes or hangs the real CUPTI. */
_Noreturn void crash(const char *why);

void callbacks_notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
void callbacks_reset(void);

uint64_t activity_enabled_kinds(void);
void activity_record(const void *record, const struct timing *timing);
size_t activity_record_size(CUpti_ActivityKind kind);
uint64_t activity_timestamp(void);
void activity_reset(void);

/* `times_at` is the offset of the record's start and end, or 0 if it cannot be unfinished. */
void buffers_append(const void *record, size_t times_at, const struct timing *timing);
void buffers_set_per_thread(bool per_thread);
void buffers_release(int64_t now_ns);
void buffers_clock_stepped(int64_t by_ns);
void buffers_drop(size_t records);
void buffers_reset(void);
void buffers_stop(void);
