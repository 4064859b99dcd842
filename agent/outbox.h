/* Packed batches that collectord has not acknowledged, oldest first, in at most 32 MiB. */
#pragma once

#include <stdbool.h>

#include "proto/batch.pb-c.h"

struct parcel {
    struct parcel *next;
    uint64_t number;
    size_t size;
    uint8_t frame[];
};

struct outbox {
    struct parcel *first, *last;
    struct parcel *unsent; /* the first that the current connection has not had in whole */
    size_t bytes;
    uint64_t last_number;
};

/* When it is full there is still room for one last batch that has notes but no rows. */
bool outbox_is_full(const struct outbox *outbox);

/* Numbers and packs a batch. Returns false if there is no memory. */
bool outbox_add(struct outbox *outbox, Wl__Batch *batch);

/* Frees the parcels up to this number, but none from `unsent` on. */
void outbox_acknowledge(struct outbox *outbox, uint64_t committed);

/* For a new connection: everything after `committed` is to be sent again. */
void outbox_rewind(struct outbox *outbox, uint64_t committed);
