#include "agent/own_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/unix_socket.h"

/* Under the usual limit of 1024, and above what most jobs open. */
#define HIGH_DESCRIPTOR 900

int own_socket_connect(struct own_socket *socket, const char *path)
{
    int low = unix_socket_connect(path, SOCK_NONBLOCK);
    struct stat status;

    if (low < 0)
        return low;

    int fd = fcntl(low, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (fd < 0)
        fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (fd >= 0 && (fstat(fd, &status) < 0 || !S_ISSOCK(status.st_mode))) {
        /* The job closed `low` meanwhile, and the number is now its own. */
        close(fd);
        return -EBADF;
    }

    int error = fd < 0 ? errno : 0;
    if (error != EBADF)
        close(low);
    if (fd < 0)
        return -error;
    socket->device = status.st_dev;
    socket->inode = status.st_ino;
    socket->fd = fd;
    return 0;
}

int own_socket_fd(struct own_socket *socket)
{
    int fd = socket->fd;
    struct stat status;

    if (fd >= 0 && (fstat(fd, &status) < 0 || status.st_dev != socket->device ||
                    status.st_ino != socket->inode))
        socket->fd = fd = -1;
    return fd;
}

void own_socket_close(struct own_socket *socket)
{
    int fd = own_socket_fd(socket);

    socket->fd = -1;
    if (fd >= 0)
        close(fd);
}
