/* Who is at the other end of a connection, as the kernel tells it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define CONTAINER_NAME_SIZE 128

struct peer {
    uid_t uid;
    pid_t pid;                           /* 0 from another pid namespace */
    char container[CONTAINER_NAME_SIZE]; /* empty on the host */
};

/* Whether `asker` may steer a process of `owner`'s. */
static inline bool peer_may_reach(const struct peer *asker, const struct peer *owner)
{
    return asker->uid == 0 || asker->uid == owner->uid;
}
