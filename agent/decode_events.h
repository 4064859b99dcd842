/* Turns the events of the job's threads into rows: API calls and NVTX. */
#pragma once

#include "agent/batch.h"
#include "agent/lanes.h"

void decode_event(struct batch *batch, struct lane *lane, const struct event *event);

/*
 * An NVTX range can end on another thread than it began on, so its end may be read first. Ends
 * therefore wait until every lane has been read once more: call decode_events_end_round after each
 * reading, then decode_waiting_end, with room in the batch, until it returns false.
 */
void decode_events_end_round(void);
bool decode_waiting_end(struct batch *batch);
