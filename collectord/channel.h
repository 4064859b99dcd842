/*
 * One client's socket on the event loop: bytes in, whole frames out. frame.h has the framing.
 *
 * Its buffer grows with the bytes that arrive, not with the length that a header claims.
 */
#pragma once

#include <stdbool.h>
#include <uv.h>

#include "proto/frame.h"

struct channel;

/* Any of these may close or pause the channel. */
struct channel_handler {
    void (*preamble)(void *owner, const uint8_t preamble[PREAMBLE_SIZE]);
    void (*frame)(void *owner, const uint8_t *bytes, size_t size);
    /* `fault` is NULL if the client hung up. The owner must close the channel. */
    void (*end)(void *owner, const char *fault);
    /* After each read or end, even if the channel is now closed, so it is given the loop. */
    void (*progress)(uv_loop_t *loop);
};

/* Takes over `fd`, also on failure. The channel starts paused. */
struct channel *channel_open(uv_loop_t *loop, int fd, const struct channel_handler *handler,
                             void *owner);
void channel_close(struct channel *channel);

void channel_set_reading(struct channel *channel, bool reading);

/* Sends a short message. If the client's socket is full or closed, the client goes without. */
void channel_send(struct channel *channel, const ProtobufCMessage *message);

/* Notes how far the client has written, its hanging up included. */
void channel_mark(struct channel *channel);
bool channel_reached_mark(const struct channel *channel);
