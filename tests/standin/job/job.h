/*
 * playjob: a job and a CUDA driver in one, that does what a script says.
 *
 *   main.c     reads the script and finds each line's command
 *   threads.c  runs a step on the threads that it names
 *   clock.c    the script's timeline
 *   driver.c   injection, devices, scripted faults and the counts
 *   calls.c    API calls and their callbacks
 *   streams.c  when work starts and ends
 *   work.c     kernels, copies, memsets and graphs
 *   memory.c   allocations and unified memory
 *   nvtx.c     real NVTX calls
 *   guest.c    a second profiler
 *   process.c  exits, forks and descriptors
 */
#pragma once

#include "tests/standin/driver.h"
#include "tests/standin/job/step.h"

/* Each list ends with a nameless entry. */
extern const struct command thread_commands[], clock_commands[], driver_commands[], call_commands[],
    stream_commands[], work_commands[], memory_commands[], nvtx_commands[], guest_commands[],
    process_commands[];

extern struct driver playjob_driver;

void threads_dispatch(const struct step *step);
void threads_join(void);

void clock_start(void);
int64_t clock_resolve(struct moment moment);
void clock_wait_until(int64_t time_ns);
/* Waits for the step's `at`, if it has one. */
void clock_await(const struct step *step);
/* If the step's `at` has passed, moves the origin so that it is now. */
void clock_slip(const struct step *step);

void driver_start(void);
void driver_notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
void driver_notify_resource(CUpti_CallbackId id, const struct step *step, CUstream stream);
uint64_t driver_enabled_kinds(void);
/* Makes the record if its kind is enabled or is among `also_traced`. */
void driver_record(const void *record, const struct timing *timing, uint64_t also_traced);
uint32_t driver_context_id(const struct step *step);
CUcontext driver_context(const struct step *step);

/* Looks up the step's API call. */
void call_resolve(struct step *step);
/* Makes the step's API call, with `body` between its enter and exit callbacks. */
void call_make(const struct step *step, void (*body)(const struct step *, uint32_t correlation));

uint32_t stream_id(const struct step *step);
CUstream stream_handle(const struct step *step);
/* The times that the step names. What it leaves out follows from `start_ns`. */
struct timing timing_of(const struct step *step, int64_t start_ns);
/* The times of `work`, which joins the queue of the stream that `place` names. */
struct timing stream_enqueue(const struct step *place, const struct step *work, int64_t now_ns);
void streams_clock_stepped(int64_t by_ns);
/* Waits for all work that is not held. */
void streams_drain(void);
