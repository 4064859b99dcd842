/* Names places in the job's code. For the pump's thread only. */
#pragma once

#include "agent/events.h"

/*
 * "module+0xoffset", then " (symbol)" if the module exports one there. NULL for address 0. The text
 * holds until the next call.
 */
const char *site_describe(uint64_t address);

/* Finds the code that made a CUDA call, and remembers it for a while under the call's id. */
void site_learn_caller(const struct stack_event *event);

/* 0 if unknown. */
uint64_t site_caller(uint32_t correlation_id);
