/* The control protocol: what collectord does with each request of `warpline`. */
#pragma once

#include "collectord/client.h"

/* Takes a client's one frame. After success the client is closed, or waits for a sync. */
int request_take(struct client *client, const uint8_t *bytes, size_t size, struct problem *problem);
