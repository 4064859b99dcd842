#include "cli/control.h"

#include <errno.h>
#include <stdbool.h>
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

/* Returns a socket that the request has gone out on, or -errno. */
static int ask(const char *socket, Wl__Request *request, struct problem *problem)
{
    struct timeval timeout = {.tv_sec = CONTROL_TIMEOUT_S};
    int fd = unix_socket_connect(socket, 0);
    int error = fd < 0 ? fd : 0;

    request->version = WIRE_VERSION;
    if (error == 0 && setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) < 0)
        error = -errno;
    if (error == 0)
        error = send_request(fd, request);
    /* If collectord has hung up already, it has left the reason. */
    if (error == 0 || error == -EPIPE || error == -ECONNRESET)
        return fd;
    if (fd >= 0)
        close(fd);
    return problem_set(problem, error, "cannot reach collectord at %s: %s", socket,
                       strerror(-error));
}

static int await_reply(int fd, const char *socket, Wl__Reply **reply, struct problem *problem)
{
    *reply = NULL;

    int error = receive_reply(fd, reply);
    if (!*reply) {
        error = error == -EAGAIN ? -ETIMEDOUT : error;
        return problem_set(problem, error, "no answer from collectord at %s: %s", socket,
                           strerror(-error));
    }

    const char *reason = (*reply)->refusal ? (*reply)->refusal->reason : (*reply)->error;
    if (*reason) {
        error = problem_set(problem, -EREMOTEIO, "collectord says: %s", reason);
        wl__reply__free_unpacked(*reply, NULL);
        *reply = NULL;
    }
    return error;
}

int control_call(const char *socket, Wl__Request *request, Wl__Reply **reply,
                 struct problem *problem)
{
    int fd = ask(socket, request, problem);

    *reply = NULL;
    if (fd < 0)
        return fd;

    int error = await_reply(fd, socket, reply, problem);
    close(fd);
    return error;
}

int control_fetch(const char *socket, Wl__Request *request, control_taker *take, void *context,
                  struct problem *problem)
{
    int fd = ask(socket, request, problem);
    int error = 0;

    if (fd < 0)
        return fd;
    for (bool more = true; more && error == 0;) {
        Wl__Reply *reply;

        error = await_reply(fd, socket, &reply, problem);
        if (!reply)
            break;
        more = reply->piece != NULL;
        if (more)
            error = take(context, reply->piece, problem);
        wl__reply__free_unpacked(reply, NULL);
    }
    close(fd);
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
