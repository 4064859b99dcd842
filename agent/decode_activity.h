/*
 * Turns CUPTI's activity records into rows.
 *
 * Only fields that every CUPTI from 12.1 on has in the same place are read: later versions of a
 * record add to its end.
 */
#pragma once

#include "agent/batch.h"
#include "agent/cupti_library.h"

/* `kernel_glob` is empty for all kernels, and must outlive the agent. Returns 0 or -ENOMEM. */
int decode_activity_init(const char *kernel_glob);

/* The category of the row that a record would make, or none. Any thread may ask. */
Wl__Category activity_category(const CUpti_Activity *record);

void decode_activity(struct batch *batch, const CUpti_Activity *record);
