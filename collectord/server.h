/*
 * collectord's event loop. It accepts, reads and checks, and never waits on SQLite.
 *
 *   listener ─▶ channel ─▶ client ─▶ mailbox ─▶ writer ─▶ store
 *   └──────── the loop's thread ───────┘ └─── the writer's ───┘
 *
 * A sync and a stop both begin with a barrier: mark how far every client has written, and read
 * that far. It ends even if the clients never do.
 */
#pragma once

#include "collectord/config.h"

/* Serves until SIGTERM or SIGINT. Returns 0 once all that was received is committed, or -errno. */
int server_run(const struct config *config, struct problem *problem);
