/*
 * Records API calls from CUPTI's callbacks, on the job's threads.
 *
 * Callbacks, unlike CUPTI's own API records, can be chosen one by one on every CUPTI and at any
 * time, and they tell of a launch before its kernel ends. A driver call that a runtime call makes
 * shares its correlation id, and only the outer one is recorded.
 */
#pragma once

#include "agent/catalog.h"

void calls_enter(unsigned call, const CUpti_CallbackData *data);
void calls_exit(unsigned call, const CUpti_CallbackData *data);

/* The call that this thread is in has added a node to a graph, so it queues no work. */
void calls_note_capture(void);

/* A stream or a context is going, and its handle may come to mean another. */
void calls_forget_streams(void);
