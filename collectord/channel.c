#include "collectord/channel.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define TURN_MAX_SIZE (64 * KIB)
#define REPLY_MAX_SIZE (16 * KIB)

/* What a client gets on top of its time if its bytes have arrived and collectord is behind. */
#define GRACE_MS 100

enum expecting {
    EXPECTING_PREAMBLE,
    EXPECTING_FIRST_FRAME,
    EXPECTING_FRAMES
};

struct channel {
    uv_poll_t poll;
    uv_timer_t timer;
    int fd; /* -1 once closed */
    const struct channel_handler *handler;
    void *owner;
    struct channel_terms terms;
    enum expecting expecting;
    bool reading;
    int64_t time_left_ms; /* as of the timer's last stop; negative while nothing is due */
    uint64_t received, mark;
    uint8_t *unfinished;
    size_t size, capacity;
};

/* Without memory, nothing changes. */
static void set_capacity(struct channel *channel, size_t capacity)
{
    uint8_t *buffer = capacity ? realloc(channel->unfinished, capacity) : NULL;

    if (capacity == 0)
        free(channel->unfinished);
    else if (!buffer)
        return;
    *channel->terms.held += capacity - channel->capacity;
    channel->unfinished = buffer;
    channel->capacity = capacity;
}

static void on_closed(uv_handle_t *handle)
{
    struct channel *channel = handle->data;

    handle->data = NULL;
    if (channel->poll.data || channel->timer.data)
        return;
    free(channel->unfinished);
    free(channel);
}

void channel_close(struct channel *channel)
{
    *channel->terms.held -= channel->capacity;
    uv_close((uv_handle_t *)&channel->timer, on_closed);
    uv_close((uv_handle_t *)&channel->poll, on_closed);
    close(channel->fd);
    channel->fd = -1;
}

struct channel *channel_open(uv_loop_t *loop, int fd, const struct channel_handler *handler,
                             void *owner, struct channel_terms terms)
{
    struct channel *channel = malloc(sizeof(*channel));

    if (channel) {
        *channel = (struct channel){.fd = fd, .handler = handler, .owner = owner, .terms = terms};
        channel->time_left_ms = terms.hello_ns / NS_PER_MS;
        if (uv_poll_init(loop, &channel->poll, fd) == 0) {
            uv_timer_init(loop, &channel->timer);
            channel->poll.data = channel->timer.data = channel;
            return channel;
        }
    }
    free(channel);
    close(fd);
    return NULL;
}

static int unread_size(const struct channel *channel)
{
    int unread = 0;

    ioctl(channel->fd, FIONREAD, &unread);
    return unread;
}

static void on_timeout(uv_timer_t *timer)
{
    struct channel *channel = timer->data;
    bool late_hello = channel->expecting != EXPECTING_FRAMES;
    int64_t limit_ns = late_hello ? channel->terms.hello_ns : channel->terms.frame_ns;
    struct problem fault;

    if (unread_size(channel) > 0) {
        uv_timer_start(timer, on_timeout, GRACE_MS, 0);
        return;
    }
    problem_set(&fault, 0, "%s within %g s", late_hello ? "no hello" : "a frame was not finished",
                (double)limit_ns / NS_PER_S);
    channel->handler->end(channel->owner, -ETIMEDOUT, &fault);
    channel->handler->progress(timer->loop);
}

static void set_time_left(struct channel *channel, int64_t time_ms)
{
    channel->time_left_ms = time_ms;
    if (channel->reading && time_ms >= 0)
        uv_timer_start(&channel->timer, on_timeout, time_ms, 0);
    else
        uv_timer_stop(&channel->timer);
}

/* Hands on the preamble or frame that these bytes start with. Returns its size, or 0 for none. */
static size_t deliver_one(struct channel *channel, const uint8_t *bytes, size_t size)
{
    _Static_assert(PREAMBLE_SIZE == FRAME_HEADER_SIZE, "one check serves both");
    struct problem fault;

    if (size < FRAME_HEADER_SIZE || channel->fd < 0)
        return 0;
    if (channel->expecting == EXPECTING_PREAMBLE) {
        channel->expecting = EXPECTING_FIRST_FRAME;
        channel->handler->preamble(channel->owner, bytes);
        return PREAMBLE_SIZE;
    }

    size_t length = frame_length(bytes);
    size_t limit = channel->expecting == EXPECTING_FRAMES ? FRAME_MAX_SIZE : FIRST_FRAME_MAX_SIZE;
    if (length > limit) {
        problem_set(&fault, 0, "a frame has %zu bytes, and the limit is %zu", length, limit);
        channel->handler->end(channel->owner, -EPROTO, &fault);
        return 0;
    }
    if (size - FRAME_HEADER_SIZE < length)
        return 0;
    channel->expecting = EXPECTING_FRAMES;
    set_time_left(channel, -1);
    channel->handler->frame(channel->owner, bytes + FRAME_HEADER_SIZE, length);
    return FRAME_HEADER_SIZE + length;
}

static void deliver(struct channel *channel)
{
    size_t done = 0;
    size_t step;

    while ((step = deliver_one(channel, channel->unfinished + done, channel->size - done)) > 0)
        done += step;
    if (channel->fd < 0)
        return;
    if (done > 0) {
        channel->size -= done;
        memmove(channel->unfinished, channel->unfinished + done, channel->size);
        set_capacity(channel, channel->size);
    }
    if (channel->size > 0 && channel->time_left_ms < 0)
        set_time_left(channel, channel->terms.frame_ns / NS_PER_MS);
}

static void take(struct channel *channel, const uint8_t *bytes, size_t count)
{
    struct problem fault;

    if (channel->capacity - channel->size < count)
        set_capacity(channel, channel->size + channel->size / 2 + count);
    if (!channel->unfinished || channel->capacity - channel->size < count) {
        problem_set(&fault, 0, "collectord is out of memory");
        channel->handler->end(channel->owner, -ENOMEM, &fault);
        return;
    }
    memcpy(channel->unfinished + channel->size, bytes, count);
    channel->size += count;
    channel->received += count;
    deliver(channel);
}

/* The preamble is read alone, because it decides whether the rest has to wait. */
static void read_once(struct channel *channel)
{
    uint8_t bytes[TURN_MAX_SIZE];
    size_t room =
        channel->expecting == EXPECTING_PREAMBLE ? PREAMBLE_SIZE - channel->size : sizeof(bytes);
    ssize_t count = recv(channel->fd, bytes, room, MSG_DONTWAIT);

    if (count > 0)
        take(channel, bytes, count);
    else if (count == 0 || (errno != EAGAIN && errno != EINTR))
        channel->handler->end(channel->owner, 0, NULL);
    channel->handler->progress(channel->poll.loop);
}

/*
 * A pause takes a socket out of the poll only when it has something to say, so that silent clients
 * cost nothing. The read that caused the pause goes out at once, and so comes back last.
 */
static void on_readable(uv_poll_t *poll, UNUSED int status, UNUSED int events)
{
    struct channel *channel = poll->data;

    if (channel->reading)
        read_once(channel);
    if (channel->fd < 0)
        return;
    /* libuv stops the poll on an error, but a client that has gone may have left bytes to read. */
    if (!channel->reading)
        uv_poll_stop(poll);
    else if (!uv_is_active((uv_handle_t *)poll))
        uv_poll_start(poll, UV_READABLE, on_readable);
}

void channel_set_reading(struct channel *channel, bool reading)
{
    if (reading == channel->reading)
        return;
    channel->reading = reading;
    if (reading && !uv_is_active((uv_handle_t *)&channel->poll))
        uv_poll_start(&channel->poll, UV_READABLE, on_readable);
    if (channel->time_left_ms >= 0)
        set_time_left(channel, reading ? channel->time_left_ms
                                       : (int64_t)uv_timer_get_due_in(&channel->timer));
}

/* Linux writes so little to a Unix socket whole or not at all, so a frame is never torn. */
void channel_send_on(int fd, const ProtobufCMessage *message)
{
    uint8_t frame[REPLY_MAX_SIZE];
    size_t size = frame_size(message);

    assert(size <= sizeof(frame));
    frame_pack(message, frame);
    send(fd, frame, size, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void channel_send(struct channel *channel, const ProtobufCMessage *message)
{
    channel_send_on(channel->fd, message);
}

int channel_socket(const struct channel *channel)
{
    return channel->fd;
}

size_t channel_held(const struct channel *channel)
{
    return channel->capacity;
}

uint64_t channel_received(const struct channel *channel)
{
    return channel->received;
}

void channel_mark(struct channel *channel)
{
    struct pollfd state = {.fd = channel->fd, .events = POLLRDHUP};
    bool hung_up = poll(&state, 1, 0) > 0;

    channel->mark = hung_up ? UINT64_MAX : channel->received + unread_size(channel);
}

bool channel_reached_mark(const struct channel *channel)
{
    return channel->received >= channel->mark;
}
