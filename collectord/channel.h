/*
 * One client's socket on the event loop: bytes in, whole frames out. frame.h has the framing.
 *
 * A channel gets one read in each turn of the loop, so a flood waits in line with everyone else.
 * It holds memory only for an unfinished frame, and that grows with the bytes that arrive, not with
 * the length that a header claims. Time spent paused does not count against a client.
 */
#pragma once

#include <stdbool.h>
#include <uv.h>

#include "common/problem.h"
#include "proto/frame.h"

/* A hello or a request. */
#define FIRST_FRAME_MAX_SIZE (64 * KIB)

struct channel;

/* Any of these may close or pause the channel. */
struct channel_handler {
    void (*preamble)(void *owner, const uint8_t preamble[PREAMBLE_SIZE]);
    void (*frame)(void *owner, const uint8_t *bytes, size_t size);
    /* `error` is 0 if the client hung up, else `fault` explains. The owner must close it. */
    void (*end)(void *owner, int error, const struct problem *fault);
    /* After each read or end, even if the channel is now closed, so it is given the loop. */
    void (*progress)(uv_loop_t *loop);
};

struct channel_terms {
    int64_t hello_ns; /* from opening to the end of the first frame */
    int64_t frame_ns; /* from the first byte of a later frame to its last */
    size_t *held;     /* a total that the memory of its unfinished frame is added to */
};

/* Takes over `fd`, also on failure. The channel starts paused. */
struct channel *channel_open(uv_loop_t *loop, int fd, const struct channel_handler *handler,
                             void *owner, struct channel_terms terms);
void channel_close(struct channel *channel);

void channel_set_reading(struct channel *channel, bool reading);

/* Sends a short message. If the client's socket is full or closed, the client goes without. */
void channel_send(struct channel *channel, const ProtobufCMessage *message);

/* The same for a socket that has no channel. */
void channel_send_on(int fd, const ProtobufCMessage *message);

int channel_socket(const struct channel *channel);
size_t channel_held(const struct channel *channel);
uint64_t channel_received(const struct channel *channel);

/* Notes how far the client has written, its hanging up included. */
void channel_mark(struct channel *channel);
bool channel_reached_mark(const struct channel *channel);
