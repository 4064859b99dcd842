/*
 * The thread that turns buffers and lanes into batches and sends them.
 *
 * It is apart from the tracer's thread so that a CUPTI call that hangs there holds up neither the
 * records already delivered nor the evidence of the hang.
 */
#pragma once

#include <stdbool.h>

#include "agent/settings.h"

/* Returns 0 or -ENOMEM. The settings must outlive the agent. */
int pump_init(const struct settings *settings);

/* The thread's body. It returns after pump_finish. */
void pump_run(void);

/* These two are safe anywhere, signal handlers too. */
void pump_wake(void);

/*
 * Asks for the last batch, and for delivery until the monotonic clock reaches the deadline.
 * `flushed` says whether CUPTI has handed over its last records.
 */
void pump_finish(int64_t deadline_ns, bool flushed);
