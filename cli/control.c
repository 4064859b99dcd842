#include "cli/control.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "cli/stream.h"
#include "common/unix_socket.h"
#include "proto/frame.h"

static int send_request(int fd, const Wl__Request *request)
{
    size_t size = frame_size(&request->base);
    uint8_t *frame = malloc(size);

    if (!frame)
        return -ENOMEM;
    frame_pack(&request->base, frame);

    int error = stream_send(fd, PREAMBLE_CONTROL, PREAMBLE_SIZE);
    if (error == 0)
        error = stream_send(fd, frame, size);
    free(frame);
    return error;
}

static int receive_reply(int fd, Wl__Reply **reply)
{
    uint8_t header[FRAME_HEADER_SIZE];
    int error = stream_receive(fd, header, sizeof(header));

    if (error < 0)
        return error;

    size_t size = frame_length(header);
    if (size > FRAME_MAX_SIZE)
        return -EPROTO;

    uint8_t *body = malloc(size + 1);
    if (!body)
        return -ENOMEM;
    error = stream_receive(fd, body, size);
    if (error == 0) {
        *reply = wl__reply__unpack(NULL, size, body);
        error = *reply ? 0 : -EPROTO;
    }
    free(body);
    return error;
}

static int exchange(int fd, const Wl__Request *request, Wl__Reply **reply)
{
    struct timeval timeout = {.tv_sec = CONTROL_TIMEOUT_S};

    if (setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) < 0)
        return -errno;

    int error = send_request(fd, request);
    if (error == 0)
        error = receive_reply(fd, reply);
    return error == -EAGAIN ? -ETIMEDOUT : error;
}

int control_call(const char *socket, Wl__Request *request, Wl__Reply **reply,
                 struct problem *problem)
{
    int fd = unix_socket_connect(socket, 0);

    *reply = NULL;
    if (fd < 0)
        return problem_set(problem, fd, "cannot reach collectord at %s: %s", socket, strerror(-fd));

    request->version = WIRE_VERSION;

    int error = exchange(fd, request, reply);
    close(fd);
    if (!*reply)
        return problem_set(problem, error, "no answer from collectord at %s: %s", socket,
                           strerror(-error));
    if (*(*reply)->error) {
        error = problem_set(problem, -EREMOTEIO, "collectord says: %s", (*reply)->error);
        wl__reply__free_unpacked(*reply, NULL);
        *reply = NULL;
    }
    return error;
}

int control_sync(const char *socket, struct problem *problem)
{
    Wl__SyncRequest sync = WL__SYNC_REQUEST__INIT;
    Wl__Request request = WL__REQUEST__INIT;
    Wl__Reply *reply;

    request.body_case = WL__REQUEST__BODY_SYNC;
    request.sync = &sync;

    int error = control_call(socket, &request, &reply, problem);
    if (error == 0)
        wl__reply__free_unpacked(reply, NULL);
    return error;
}
