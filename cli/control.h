/* The client of collectord's control protocol: one connection, one request, one reply. */
#pragma once

#include "common/problem.h"
#include "proto/control.pb-c.h"

/* How long collectord may stay silent before a request fails. */
#define CONTROL_TIMEOUT_S 100

/*
 * Fills in the request's version. A reply that holds an error is a failure. After success, the
 * caller frees the reply with wl__reply__free_unpacked.
 */
int control_call(const char *socket, Wl__Request *request, Wl__Reply **reply,
                 struct problem *problem);

/* Returns once everything that collectord has received is committed. */
int control_sync(const char *socket, struct problem *problem);
