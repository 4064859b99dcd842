/* Unix stream sockets named by a path. */
#pragma once

#include <sys/un.h>

#define DEFAULT_SOCKET_PATH "/run/warpline/collectord.sock"

/* Returns 0, -ENAMETOOLONG if the path does not fit in an address, or -ENOENT if it is empty. */
int unix_socket_address(struct sockaddr_un *address, const char *path);

/* Returns a connected close-on-exec descriptor, or -errno. `flags` is 0 or SOCK_NONBLOCK. */
int unix_socket_connect(const char *path, int flags);
