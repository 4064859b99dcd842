/*
 * The framing of collectord's socket.
 *
 * A client opens with four bytes that name its protocol. After them, each message in either
 * direction is a frame: its length as four little-endian bytes, then that much protobuf.
 */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stddef.h>
#include <stdint.h>

#include "common/util.h"

#define WIRE_VERSION 1
#define WIRE_OLDEST_VERSION 1

#define PREAMBLE_SIZE 4
#define PREAMBLE_AGENT "WLAG"   /* agent.proto */
#define PREAMBLE_CONTROL "WLCT" /* control.proto */

#define FRAME_HEADER_SIZE 4
#define TOKEN_SIZE 16
#define UUID_SIZE 16

/* An agent stays within these, and collectord drops a client that does not. */
#define FRAME_MAX_SIZE (8 * MIB)
#define TEXT_MAX_SIZE (256 * KIB)
#define LABEL_MAX_SIZE KIB /* the labels of a hello, a device's name, a diagnostic */
#define TABLE_MAX_ROWS 32768
#define BATCH_MAX_TEXTS 32768
#define BATCH_MAX_DEVICES 256
#define BATCH_MAX_NOTES 256 /* of losses, of level changes and of diagnostics */
#define RECENT_LAUNCHES_MAX 4096

/* The length of the message that follows a header. */
uint32_t frame_length(const uint8_t header[FRAME_HEADER_SIZE]);

/* The bytes that a message takes as a frame, header included. */
size_t frame_size(const ProtobufCMessage *message);

/* Writes frame_size(message) bytes. */
void frame_pack(const ProtobufCMessage *message, uint8_t *frame);
