/*
 * A socket in a descriptor table that belongs to the job.
 *
 * The job may close any descriptor and get its number back for a file of its own. So the socket
 * takes a high number, which the kernel hands out last, and is checked to be the same socket before
 * each use.
 */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

struct own_socket {
    atomic_int fd; /* -1 when closed */
    dev_t device;
    ino_t inode;
};

/* Connects without blocking. Returns 0 or -errno. */
int own_socket_connect(struct own_socket *socket, const char *path);

/* The descriptor, or -1 if it is closed or no longer the agent's. */
int own_socket_fd(struct own_socket *socket);

/* Safe in a forked child. */
void own_socket_close(struct own_socket *socket);
