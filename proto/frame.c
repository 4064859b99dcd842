#include "proto/frame.h"

#include <endian.h>
#include <string.h>

uint32_t frame_length(const uint8_t header[FRAME_HEADER_SIZE])
{
    uint32_t length;

    memcpy(&length, header, sizeof(length));
    return le32toh(length);
}

size_t frame_size(const ProtobufCMessage *message)
{
    return FRAME_HEADER_SIZE + protobuf_c_message_get_packed_size(message);
}

void frame_pack(const ProtobufCMessage *message, uint8_t *frame)
{
    uint32_t length = htole32(protobuf_c_message_pack(message, frame + FRAME_HEADER_SIZE));

    memcpy(frame, &length, sizeof(length));
}
