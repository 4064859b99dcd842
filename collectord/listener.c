#include "collectord/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collectord/systemd.h"
#include "common/unix_socket.h"

/* Leaves rw-rw-rw-. A chmod afterwards would follow a link that someone put in the file's place. */
#define SOCKET_UMASK 0111

static int explain(const char *path, int error, struct problem *problem)
{
    return problem_set(problem, error, "cannot listen on %s: %s", path, strerror(-error));
}

/* A collectord that is still starting refuses streams as a dead one does, but not datagrams. */
static bool is_bound(const struct sockaddr_un *address)
{
    int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (probe < 0)
        return false;

    bool bound = connect(probe, (const struct sockaddr *)address, sizeof(*address)) < 0 &&
                 errno == EPROTOTYPE;
    close(probe);
    return bound;
}

static int remove_stale(const struct sockaddr_un *address, struct problem *problem)
{
    const char *path = address->sun_path;
    struct stat status;

    if (lstat(path, &status) < 0)
        return 0;
    if (!S_ISSOCK(status.st_mode))
        return problem_set(problem, -EEXIST, "cannot listen on %s: it exists and is not a socket",
                           path);

    int probe = unix_socket_connect(path, SOCK_NONBLOCK);
    if (probe >= 0)
        close(probe);
    if (probe >= 0 || probe == -EAGAIN || is_bound(address))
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

static bool option_is(int fd, int option, int wanted)
{
    int value;
    socklen_t size = sizeof(value);

    return getsockopt(fd, SOL_SOCKET, option, &value, &size) == 0 && value == wanted;
}

static int inherit(struct listener *listener, struct problem *problem)
{
    int fd = SYSTEMD_FIRST_FD;

    if (systemd_passed_fds() != 1 || !option_is(fd, SO_DOMAIN, AF_UNIX) ||
        !option_is(fd, SO_TYPE, SOCK_STREAM) || !option_is(fd, SO_ACCEPTCONN, 1))
        return problem_set(problem, -ENOTSOCK,
                           "systemd must pass one listening Unix stream socket: "
                           "give the unit one ListenStream=PATH, and Accept=no");
    if (fcntl(fd, F_SETFD, FD_CLOEXEC) < 0 || fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
        return explain("systemd's socket", -errno, problem);
    *listener = (struct listener){.fd = fd};
    return 0;
}

static int create(struct listener *listener, const char *path, struct problem *problem)
{
    struct sockaddr_un address;
    int error = unix_socket_address(&address, path);

    if (error == -ENAMETOOLONG)
        return problem_set(problem, error, "the socket's path is too long (over %zu bytes): %s",
                           sizeof(address.sun_path) - 1, path);
    if (error < 0)
        return explain(path, error, problem);
    error = remove_stale(&address, problem);
    if (error < 0)
        return error;
    *listener = (struct listener){.fd = bind_socket(&address), .path = path};
    return listener->fd < 0 ? explain(path, listener->fd, problem) : 0;
}

int listener_bind(struct listener *listener, const char *path, struct problem *problem)
{
    return systemd_passed_fds() > 0 ? inherit(listener, problem) : create(listener, path, problem);
}

int listener_listen(const struct listener *listener, struct problem *problem)
{
    if (!listener->path)
        return 0;
    return listen(listener->fd, SOMAXCONN) < 0 ? explain(listener->path, -errno, problem) : 0;
}

void listener_close(const struct listener *listener)
{
    if (listener->path)
        unlink(listener->path);
    close(listener->fd);
}
