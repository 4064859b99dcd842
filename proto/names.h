/* The words that people type and read for the wire's levels. */
#pragma once

#include <stdbool.h>

#include "proto/batch.pb-c.h"

#define CATEGORY_COUNT (WL__CATEGORY__CATEGORY_NVTX_RANGE + 1)
#define LOSS_CAUSE_COUNT (WL__LOSS_CAUSE__LOSS_CAUSE_CUT + 1)

/* "unknown" for a level that this build does not have. */
const char *level_name(Wl__Level level);

/* Reads a level's name in any letter case. */
bool level_parse(const char *name, Wl__Level *level);
