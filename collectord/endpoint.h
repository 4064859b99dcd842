/* A TCP address to listen on, as people write one: 9400, :9400, host:9400 or [::1]:9400. */
#pragma once

#include <netdb.h>
#include <sys/socket.h>

#include "common/problem.h"

struct endpoint {
    char host[NI_MAXHOST]; /* loopback's address if none was named */
    char port[sizeof("65535")];
};

/* Checks the form alone, and looks nothing up. */
int endpoint_parse(struct endpoint *endpoint, const char *text, struct problem *problem);

/* Of a name's addresses, an IPv4 one is preferred. */
int endpoint_resolve(const struct endpoint *endpoint, struct sockaddr_storage *address,
                     struct problem *problem);
