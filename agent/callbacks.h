/*
 * The three functions that CUPTI calls. It has room for one of each in a process, so these also
 * pass on what belongs to another profiler. They run on the job's threads and leave errno alone.
 */
#pragma once

#include "agent/cupti_library.h"

void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
void on_buffer_requested(uint8_t **records, size_t *size, size_t *max_records);
void on_buffer_completed(CUcontext context, uint32_t stream, uint8_t *records, size_t size,
                         size_t used);
