#include "agent/outbox.h"

#include <stdlib.h>

#include "proto/agent.pb-c.h"
#include "proto/frame.h"

#define OUTBOX_MAX_SIZE (32 * MIB)
#define LAST_BATCH_ROOM MIB

bool outbox_is_full(const struct outbox *outbox)
{
    return outbox->bytes + FRAME_MAX_SIZE + LAST_BATCH_ROOM > OUTBOX_MAX_SIZE;
}

bool outbox_add(struct outbox *outbox, Wl__Batch *batch)
{
    Wl__AgentMessage message = WL__AGENT_MESSAGE__INIT;

    batch->number = outbox->last_number + 1;
    message.body_case = WL__AGENT_MESSAGE__BODY_BATCH;
    message.batch = batch;

    size_t size = frame_size(&message.base);
    struct parcel *parcel = malloc(sizeof(*parcel) + size);
    if (!parcel)
        return false;
    *parcel = (struct parcel){.number = ++outbox->last_number, .size = size};
    frame_pack(&message.base, parcel->frame);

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
