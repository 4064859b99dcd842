/*
 * The socket's file. It is bound first, so that a bad path is found before the database is touched,
 * and it takes connections only after listener_listen. A socket that systemd passes takes its
 * place.
 */
#pragma once

#include "common/problem.h"

struct listener {
    int fd;
    const char *path; /* NULL if the socket is systemd's */
};

/* Replaces a socket that nobody listens on, and nothing else. Any user may connect. */
int listener_bind(struct listener *listener, const char *path, struct problem *problem);

int listener_listen(const struct listener *listener, struct problem *problem);

/* Removes the file, unless it is systemd's. Call it only after listener_bind has succeeded. */
void listener_close(const struct listener *listener);
