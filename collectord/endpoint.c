#include "collectord/endpoint.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LOOPBACK "127.0.0.1"

static bool parse_port(struct endpoint *endpoint, const char *text)
{
    unsigned long port = strtoul(text, NULL, 10);

    snprintf(endpoint->port, sizeof(endpoint->port), "%hu", (unsigned short)port);
    return !text[strspn(text, "0123456789")] && port >= 1 && port <= UINT16_MAX;
}

static bool parse_host(struct endpoint *endpoint, const char *text, size_t size)
{
    bool bracketed = size > 2 && text[0] == '[' && text[size - 1] == ']';

    if (size == 0)
        memcpy(endpoint->host, LOOPBACK, sizeof(LOOPBACK));
    else
        snprintf(endpoint->host, sizeof(endpoint->host), "%.*s", (int)size - 2 * bracketed,
                 text + bracketed);
    return size < sizeof(endpoint->host) && !strpbrk(endpoint->host, bracketed ? "[]/ " : "[]/ :");
}

int endpoint_parse(struct endpoint *endpoint, const char *text, struct problem *problem)
{
    const char *colon = strrchr(text, ':');

    if (parse_port(endpoint, colon ? colon + 1 : text) &&
        parse_host(endpoint, text, colon ? colon - text : 0))
        return 0;
    return problem_set(problem, -EINVAL,
                       "'%s' is not PORT, HOST:PORT or [IPV6]:PORT, with a port from 1 to 65535",
                       text);
}

int endpoint_resolve(const struct endpoint *endpoint, struct sockaddr_storage *address,
                     struct problem *problem)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int error = getaddrinfo(endpoint->host, endpoint->port, &hints, &found);

    if (error != 0)
        return problem_set(problem, -EADDRNOTAVAIL, "cannot find the address of %s: %s",
                           endpoint->host, gai_strerror(error));

    const struct addrinfo *chosen = found;
    for (const struct addrinfo *other = found->ai_next; other; other = other->ai_next) {
        if (chosen->ai_family != AF_INET && other->ai_family == AF_INET)
            chosen = other;
    }
    memcpy(address, chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(found);
    return 0;
}
