/*
 * Another CUPTI client in the process: torch.profiler, the JAX profiler, or any other.
 *
 * The agent takes the place of CUPTI's set-up functions. When a guest calls one, the tracer steps
 * aside and the call goes through, with the agent's callbacks standing in front of the guest's.
 * That shows when the guest is done, and lets the agent share a subscription that the guest keeps,
 * as PyTorch does for good.
 */
#pragma once

#include "agent/cupti_library.h"

/* Starts watching for guests. Without it, the rest of this header sees none. */
void guest_watch(void);

/* Whether new buffers come from the guest. */
void guest_set_active(bool active);

/* Whether the guest asks for no records or calls, has taken its records, and has been quiet. */
bool guest_is_done(void);

/* NULL if the guest is not subscribed. */
CUpti_SubscriberHandle guest_subscriber(void);

bool guest_wants_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id);

/* Each passes on a call from CUPTI if it is the guest's. */
void guest_forward_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
bool guest_forward_request(uint8_t **records, size_t *size, size_t *max_records);
void guest_forward_completion(CUcontext context, uint32_t stream, uint8_t *records, size_t size,
                              size_t used);
