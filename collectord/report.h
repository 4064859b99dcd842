/* The answer to `warpline status`. */
#pragma once

#include "collectord/snapshot.h"

void report_send(struct channel *channel, const struct snapshot *snapshot);
