#include "collectord/peer.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "collectord/cgroup.h"
#include "collectord/procfs.h"

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77 /* Linux 6.5 */
#endif

#define CGROUP_FILE_MAX_SIZE (32 * KIB)
#define ANCESTORS_MAX 64

int peer_read_credentials(struct peer *peer, int socket)
{
    struct ucred credentials;
    socklen_t size = sizeof(credentials);

    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0)
        return -errno;
    *peer = (struct peer){credentials.uid, credentials.pid, CONTAINER_UNKNOWN};
    return 0;
}

/*
 * A pid namespace is named after its first process. Its inode number would not do: the next
 * namespace gets the same one, and only a tracer may read it.
 */
static bool name_pid_namespace(struct task task, char name[CONTAINER_NAME_SIZE])
{
    for (int i = 0; task.inner_pid != 1; i++) {
        struct task parent;

        /* A parent that is younger than its child is a stranger with the parent's pid. */
        if (i == ANCESTORS_MAX || !procfs_read_task(task.parent, &parent) ||
            parent.depth != task.depth || parent.start_ticks > task.start_ticks)
            return false;
        task = parent;
    }
    snprintf(name, CONTAINER_NAME_SIZE, "pidns:%d-%" PRIu64 "-%08" PRIx32, task.pid,
             task.start_ticks, procfs_boot_id());
    return true;
}

static bool name_container(const struct peer *peer, const struct task *task,
                           char name[CONTAINER_NAME_SIZE])
{
    char cgroups[CGROUP_FILE_MAX_SIZE];
    int error = procfs_read(peer->pid, "cgroup", cgroups, sizeof(cgroups));

    if (error < 0 && error != -ENOENT)
        return false;
    if (cgroup_name_container(cgroups, name))
        return true;
    if (task->depth > 1)
        return name_pid_namespace(*task, name);
    /* The kernel has translated the uid, so only root's claim needs more proof. */
    name[0] = '\0';
    return peer->uid != 0 || procfs_shares_user_namespace(peer->pid);
}

/* An exiting process counts as gone: cgroup v1 shows it in the root cgroup. */
static bool is_still_there(const struct peer *peer, const struct task *before, int pidfd)
{
    struct pollfd ended = {.fd = pidfd, .events = POLLIN};
    struct task now;

    if (!procfs_read_task(peer->pid, &now) || now.exiting || now.start_ticks != before->start_ticks)
        return false;
    return pidfd >= 0 ? poll(&ended, 1, 0) == 0 : now.uid == peer->uid;
}

void peer_place_by_pidfd(struct peer *peer, int pidfd)
{
    char name[CONTAINER_NAME_SIZE];
    struct task task;
    bool placed = procfs_is_ours() && procfs_read_task(peer->pid, &task) &&
                  name_container(peer, &task, name) && is_still_there(peer, &task, pidfd);

    snprintf(peer->container, sizeof(peer->container), "%s", placed ? name : CONTAINER_UNKNOWN);
}

void peer_place(struct peer *peer, int socket)
{
    int pidfd = -1;
    socklen_t size = sizeof(pidfd);

    if (getsockopt(socket, SOL_SOCKET, SO_PEERPIDFD, &pidfd, &size) == 0) {
        peer_place_by_pidfd(peer, pidfd);
        close(pidfd);
    } else if (errno == ENOPROTOOPT) {
        peer_place_by_pidfd(peer, -1);
    }
}

bool peer_is_placed(const struct peer *peer)
{
    return strcmp(peer->container, CONTAINER_UNKNOWN) != 0;
}

bool peer_is_host_root(const struct peer *peer)
{
    return peer->uid == 0 && peer->container[0] == '\0';
}

bool peer_may_reach(const struct peer *asker, const struct peer *owner)
{
    return peer_is_host_root(asker) || (peer_is_placed(asker) && asker->uid == owner->uid &&
                                        strcmp(asker->container, owner->container) == 0);
}
