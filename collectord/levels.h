/* `warpline set`: passes a change of level on to the agents that it names. */
#pragma once

#include "collectord/client.h"
#include "proto/control.pb-c.h"

/*
 * Returns how many agents were told, or -ESRCH. Processes that are not the asker's count as absent,
 * so that the answer says nothing about them.
 */
int levels_set(struct clients *clients, const struct peer *asker, const Wl__SetRequest *request,
               struct problem *problem);
