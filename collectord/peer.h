/*
 * Who is at the other end of a connection, as the kernel tells it. Nothing here is the client's
 * own word. docs/access.md has the rules.
 *
 * An owner is a uid and a container together. The host is collectord's own pid and user namespace.
 * Whatever cannot be shown to be on the host is not on it.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define CONTAINER_NAME_SIZE 128

/* Where a peer is that could not be placed. Two such peers may be strangers, so it owns nothing. */
#define CONTAINER_UNKNOWN "unknown"
#define PEER_UNPLACED_REASON                                                                    \
    "it cannot tell which container you are in, so no process counts as yours (its /proc must " \
    "show you, and root must be in its user namespace)"

struct peer {
    uid_t uid;
    pid_t pid;                           /* 0 if collectord's pid namespace does not hold it */
    char container[CONTAINER_NAME_SIZE]; /* empty on the host */
};

/* Sets the uid and pid of a socket's peer, and leaves it unplaced. Returns 0 or -errno. */
int peer_read_credentials(struct peer *peer, int socket);

/* Finds the peer's container, by way of /proc. */
void peer_place(struct peer *peer, int socket);

/* The same, given a pidfd of the process that connected, or -1 if the kernel has none to give. */
void peer_place_by_pidfd(struct peer *peer, int pidfd);

bool peer_is_placed(const struct peer *peer);
bool peer_is_host_root(const struct peer *peer);

/* Whether `asker` may see and steer a process of `owner`'s. */
bool peer_may_reach(const struct peer *asker, const struct peer *owner);
