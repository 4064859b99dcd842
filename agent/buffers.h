/*
 * The buffers that CUPTI writes its records into.
 *
 * A buffer goes from the pool to CUPTI, then to a queue, then to the pump and back. CUPTI holds a
 * buffer until its last record is finished, so buffers are sized to the rate of records: small ones
 * keep a slow job's kernels prompt, and large ones keep a fast job's cost down.
 */
#pragma once

#include "agent/cupti_library.h"

struct buffer;

/* For CUPTI's two callbacks. buffers_complete returns false if the buffer is not the agent's. */
void buffers_request(uint8_t **records, size_t *size);
bool buffers_complete(uint8_t *records, size_t used);

/* For the pump: every completed buffer, as a list that buffers_read consumes. */
struct buffer *buffers_take(void);
void buffers_read(struct buffer *list, void (*handle)(const CUpti_Activity *record));

/* Waits until the pump has read every completed buffer, or the time is up. */
void buffers_wait_read(int64_t timeout_ns);

/* While CUPTI is finalized, its records' names dangle and it must not be called: drop them. */
void buffers_set_unreadable(bool value);

/* Whether a request has found no memory. */
bool buffers_ran_out(void);
