/* Numbers distinct byte strings from 0 in the order they are first seen, in fixed memory. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

#include "common/hash.h"
#include "proto/frame.h"

#define INTERNER_MAX_KEYS TABLE_MAX_ROWS
#define INTERNER_SLOTS ((size_t)2 * INTERNER_MAX_KEYS)

struct interner {
    ProtobufCBinaryData *keys; /* copies, each followed by a NUL */
    uint32_t count;
    uint16_t *slots;     /* a key's number plus 1 */
    uint16_t *key_slots; /* where each key's number is, so that clearing touches only those */
    uint8_t *bytes;
    size_t used, capacity;
};

/* `capacity` bounds the keys' bytes, NULs included. Returns 0 or -ENOMEM. */
int interner_init(struct interner *interner, size_t capacity);

void interner_clear(struct interner *interner);

/* Whether `keys` more keys of `size` bytes each would fit. */
static inline bool interner_has_room(const struct interner *interner, uint32_t keys, size_t size)
{
    return interner->count + keys <= INTERNER_MAX_KEYS &&
           interner->used + keys * (size + 1) <= interner->capacity;
}

/* The rare half of interner_add. */
uint32_t interner_insert(struct interner *interner, size_t slot, const void *key, size_t size);

/*
 * The key's number. The caller has made sure that there is room for it. It is inline so that a key
 * of fixed size is hashed and compared with no loop and no call.
 */
__attribute__((always_inline)) static inline uint32_t interner_add(struct interner *interner,
                                                                   const void *key, size_t size)
{
    size_t slot = hash_bytes(0, key, size) % INTERNER_SLOTS;

    for (; interner->slots[slot]; slot = (slot + 1) % INTERNER_SLOTS) {
        uint32_t number = interner->slots[slot] - 1;
        const ProtobufCBinaryData *known = &interner->keys[number];

        if (known->len == size && memcmp(known->data, key, size) == 0)
            return number;
    }
    return interner_insert(interner, slot, key, size);
}
