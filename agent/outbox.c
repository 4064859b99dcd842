#include "agent/outbox.h"

#include <stdlib.h>
#include <string.h>

#include "agent/table.h"
#include "proto/agent.pb-c.h"
#include "proto/frame.h"

#define OUTBOX_MAX_SIZE (32 * MIB)
#define LAST_BATCH_ROOM MIB
#define ENVELOPE_MAX_SIZE 16 /* the tag and length that make a batch an AgentMessage */

bool outbox_is_full(const struct outbox *outbox)
{
    return outbox->bytes + FRAME_MAX_SIZE + LAST_BATCH_ROOM > OUTBOX_MAX_SIZE;
}

/* An exact size would take half as long to find as the packing itself. */
static size_t size_bound(const Wl__Batch *batch)
{
    Wl__Batch rest = *batch;
    size_t size = ENVELOPE_MAX_SIZE;

    size += table_size_bound(&rest.kernels->base) + table_size_bound(&rest.api_calls->base);
    rest.kernels = NULL;
    rest.api_calls = NULL;
    return size + frame_size(&rest.base);
}

/* Most of this room is never touched. It is kept, since unmapping interrupts the job's threads. */
static uint8_t *packing_room(size_t size)
{
    static uint8_t *room;
    static size_t capacity;

    if (size > capacity) {
        free(room);
        room = malloc(2 * size);
        capacity = room ? 2 * size : 0;
    }
    return room;
}

bool outbox_add(struct outbox *outbox, Wl__Batch *batch)
{
    Wl__AgentMessage message = WL__AGENT_MESSAGE__INIT;

    batch->number = outbox->last_number + 1;
    message.body_case = WL__AGENT_MESSAGE__BODY_BATCH;
    message.batch = batch;

    uint8_t *frame = packing_room(size_bound(batch));
    if (!frame)
        return false;
    frame_pack(&message.base, frame);

    size_t size = FRAME_HEADER_SIZE + frame_length(frame);
    struct parcel *parcel = malloc(sizeof(*parcel) + size);
    if (!parcel)
        return false;
    *parcel = (struct parcel){.number = ++outbox->last_number, .size = size};
    memcpy(parcel->frame, frame, size);

    *(outbox->first ? &outbox->last->next : &outbox->first) = parcel;
    outbox->last = parcel;
    if (!outbox->unsent)
        outbox->unsent = parcel;
    outbox->bytes += sizeof(*parcel) + size;
    return true;
}

void outbox_acknowledge(struct outbox *outbox, uint64_t committed)
{
    while (outbox->first && outbox->first != outbox->unsent && outbox->first->number <= committed) {
        struct parcel *parcel = outbox->first;

        outbox->first = parcel->next;
        outbox->bytes -= sizeof(*parcel) + parcel->size;
        free(parcel);
    }
}

void outbox_rewind(struct outbox *outbox, uint64_t committed)
{
    outbox->unsent = NULL;
    outbox_acknowledge(outbox, committed);
    outbox->unsent = outbox->first;
}
