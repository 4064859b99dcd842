/*
 * Finds a safe moment to turn off the callback of a call that only level `full` records.
 *
 * If a callback is disabled while a thread is inside its call, CUPTI never sees that call end. The
 * thread's later calls then share one correlation id, or give no callbacks at all. So the thread
 * that leaves the call turns it off, once it has had the call to itself for a while.
 */
#pragma once

#include <stdbool.h>

void vacancy_enter(unsigned call);

/* Whether the call is `unwanted`, and no other thread is in it or has lately been. */
bool vacancy_leave(unsigned call, bool unwanted);
