/* The unified-memory part of decode_activity.h: one CUPTI record kind that makes three tables. */
#pragma once

#include "agent/batch.h"
#include "agent/cupti_library.h"

Wl__Category unified_category(const CUpti_ActivityUnifiedMemoryCounter3 *record);

/* The record's end, which is its start for the kinds that have none. */
uint64_t unified_end(const CUpti_ActivityUnifiedMemoryCounter3 *record);

void decode_unified(struct batch *batch, const CUpti_ActivityUnifiedMemoryCounter3 *record,
                    struct span span);
