/* The client of collectord's control protocol: one connection for each request. */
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

typedef int control_taker(void *context, const Wl__Piece *piece, struct problem *problem);

/* For a request that is answered in pieces. Returns 0 once `take` has had them all. */
int control_fetch(const char *socket, Wl__Request *request, control_taker *take, void *context,
                  struct problem *problem);

/* Returns once everything that collectord has received is committed. */
int control_sync(const char *socket, struct problem *problem);
