#include "cli/stream.h"

#include <errno.h>
#include <sys/socket.h>

int stream_send(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(fd, (const char *)data + done, size - done, MSG_NOSIGNAL);

        if (sent >= 0)
            done += sent;
        else if (errno != EINTR)
            return -errno;
    }
    return 0;
}

int stream_receive(int fd, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t received = recv(fd, (char *)data + done, size - done, 0);

        if (received > 0)
            done += received;
        else if (received == 0)
            return -ECONNRESET;
        else if (errno != EINTR)
            return -errno;
    }
    return 0;
}
