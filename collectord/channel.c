#include "collectord/channel.h"

#include <assert.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/problem.h"

#define READ_MIN_SIZE (64 * KIB)
#define IDLE_BUFFER_MAX_SIZE MIB
#define REPLY_MAX_SIZE (16 * KIB)

struct channel {
    uv_pipe_t pipe;
    int fd;
    const struct channel_handler *handler;
    void *owner;
    bool reading;
    bool has_preamble;
    uint64_t received, mark;
    uint8_t *buffer;
    size_t size, capacity;
};

static void on_closed(uv_handle_t *handle)
{
    struct channel *channel = handle->data;

    free(channel->buffer);
    free(channel);
}

void channel_close(struct channel *channel)
{
    uv_close((uv_handle_t *)&channel->pipe, on_closed);
}

struct channel *channel_open(uv_loop_t *loop, int fd, const struct channel_handler *handler,
                             void *owner)
{
    struct channel *channel = malloc(sizeof(*channel));

    if (channel) {
        *channel = (struct channel){.fd = fd, .handler = handler, .owner = owner};
        uv_pipe_init(loop, &channel->pipe, false);
        channel->pipe.data = channel;
        if (uv_pipe_open(&channel->pipe, fd) == 0)
            return channel;
        channel_close(channel);
    }
    close(fd);
    return NULL;
}

static void on_alloc(uv_handle_t *handle, UNUSED size_t suggested, uv_buf_t *room)
{
    struct channel *channel = handle->data;

    if (channel->capacity - channel->size < READ_MIN_SIZE) {
        size_t capacity = channel->size + channel->size / 2 + READ_MIN_SIZE;
        uint8_t *buffer = realloc(channel->buffer, capacity);

        if (!buffer) {
            *room = uv_buf_init(NULL, 0);
            return;
        }
        channel->buffer = buffer;
        channel->capacity = capacity;
    }
    *room = uv_buf_init((char *)channel->buffer + channel->size, channel->capacity - channel->size);
}

/* Hands on the preamble or frame that these bytes start with. Returns its size, or 0 for none. */
static size_t deliver_one(struct channel *channel, const uint8_t *bytes, size_t size)
{
    _Static_assert(PREAMBLE_SIZE == FRAME_HEADER_SIZE, "one check serves both");
    struct problem fault;

    if (size < FRAME_HEADER_SIZE || uv_is_closing((uv_handle_t *)&channel->pipe))
        return 0;
    if (!channel->has_preamble) {
        channel->has_preamble = true;
        channel->handler->preamble(channel->owner, bytes);
        return PREAMBLE_SIZE;
    }

    size_t length = frame_length(bytes);
    if (length > FRAME_MAX_SIZE) {
        problem_set(&fault, 0, "a frame has %zu bytes, and the limit is %zu", length,
                    FRAME_MAX_SIZE);
        channel->handler->end(channel->owner, fault.message);
        return 0;
    }
    if (size - FRAME_HEADER_SIZE < length)
        return 0;
    channel->handler->frame(channel->owner, bytes + FRAME_HEADER_SIZE, length);
    return FRAME_HEADER_SIZE + length;
}

static void deliver(struct channel *channel)
{
    size_t done = 0;
    size_t step;

    while ((step = deliver_one(channel, channel->buffer + done, channel->size - done)) > 0)
        done += step;
    if (done == 0)
        return;
    channel->size -= done;
    memmove(channel->buffer, channel->buffer + done, channel->size);
    if (channel->size == 0 && channel->capacity > IDLE_BUFFER_MAX_SIZE) {
        free(channel->buffer);
        channel->buffer = NULL;
        channel->capacity = 0;
    }
}

static void on_read(uv_stream_t *stream, ssize_t count, UNUSED const uv_buf_t *room)
{
    struct channel *channel = stream->data;

    if (count < 0) {
        channel->handler->end(channel->owner, NULL);
    } else {
        channel->size += count;
        channel->received += count;
        deliver(channel);
    }
    channel->handler->progress(stream->loop);
}

void channel_set_reading(struct channel *channel, bool reading)
{
    if (reading && !channel->reading)
        uv_read_start((uv_stream_t *)&channel->pipe, on_alloc, on_read);
    else if (!reading && channel->reading)
        uv_read_stop((uv_stream_t *)&channel->pipe);
    channel->reading = reading;
}

/* Linux writes so little to a Unix socket whole or not at all, so a frame is never torn. */
void channel_send(struct channel *channel, const ProtobufCMessage *message)
{
    uint8_t frame[REPLY_MAX_SIZE];
    size_t size = frame_size(message);

    assert(size <= sizeof(frame));
    frame_pack(message, frame);
    send(channel->fd, frame, size, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void channel_mark(struct channel *channel)
{
    struct pollfd state = {.fd = channel->fd, .events = POLLRDHUP};
    bool hung_up = poll(&state, 1, 0) > 0;
    int unread = 0;

    ioctl(channel->fd, FIONREAD, &unread);
    channel->mark = hung_up ? UINT64_MAX : channel->received + unread;
}

bool channel_reached_mark(const struct channel *channel)
{
    return channel->received >= channel->mark;
}
