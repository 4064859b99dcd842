#include "collectord/listener.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/unix_socket.h"

/* Leaves rw-rw-rw-. A chmod afterwards would follow a link that someone put in the file's place. */
#define SOCKET_UMASK 0111

static int explain(const char *path, int error, struct problem *problem)
{
    return problem_set(problem, error, "cannot listen on %s: %s", path, strerror(-error));
}

static int remove_stale(const char *path, struct problem *problem)
{
    struct stat status;

    if (lstat(path, &status) < 0)
        return 0;
    if (!S_ISSOCK(status.st_mode))
        return problem_set(problem, -EEXIST, "cannot listen on %s: it exists and is not a socket",
                           path);

    int probe = unix_socket_connect(path, SOCK_NONBLOCK);
    if (probe >= 0)
        close(probe);
    if (probe >= 0 || probe == -EAGAIN)
        return problem_set(problem, -EADDRINUSE, "another program is listening on %s", path);
    if (probe != -ECONNREFUSED)
        return explain(path, probe, problem);
    return unlink(path) < 0 ? explain(path, -errno, problem) : 0;
}

static int bind_socket(const struct sockaddr_un *address)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0)
        return -errno;

    mode_t mask = umask(SOCKET_UMASK);
    int error = bind(fd, (const struct sockaddr *)address, sizeof(*address)) < 0 ? -errno : 0;
    umask(mask);
    if (error < 0)
        close(fd);
    return error < 0 ? error : fd;
}

int listener_bind(struct listener *listener, const char *path, struct problem *problem)
{
    struct sockaddr_un address;
    int error = unix_socket_address(&address, path);

    if (error == -ENAMETOOLONG)
        return problem_set(problem, error, "the socket's path is too long (over %zu bytes): %s",
                           sizeof(address.sun_path) - 1, path);
    if (error < 0)
        return explain(path, error, problem);
    error = remove_stale(path, problem);
    if (error < 0)
        return error;
    *listener = (struct listener){.fd = bind_socket(&address), .path = path};
    return listener->fd < 0 ? explain(path, listener->fd, problem) : 0;
}

int listener_listen(const struct listener *listener, struct problem *problem)
{
    return listen(listener->fd, SOMAXCONN) < 0 ? explain(listener->path, -errno, problem) : 0;
}

void listener_close(const struct listener *listener)
{
    unlink(listener->path);
    close(listener->fd);
}
