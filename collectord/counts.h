/* What the open transaction has done. It joins the status once it is committed. */
#pragma once

#include "proto/names.h"

struct counts {
    uint64_t batches;
    uint64_t stored[CATEGORY_COUNT], evicted[CATEGORY_COUNT];
    uint64_t lost[LOSS_CAUSE_COUNT], losses[LOSS_CAUSE_COUNT];
};
