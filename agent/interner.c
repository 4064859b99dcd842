#include "agent/interner.h"

#include <errno.h>
#include <stdlib.h>

#include "common/hash.h"

#define SLOT_COUNT ((size_t)2 * INTERNER_MAX_KEYS)

int interner_init(struct interner *interner, size_t capacity)
{
    *interner = (struct interner){
        .keys = calloc(INTERNER_MAX_KEYS, sizeof(*interner->keys)),
        .slots = calloc(SLOT_COUNT, sizeof(*interner->slots)),
        .bytes = malloc(capacity),
        .capacity = capacity,
    };
    return interner->keys && interner->slots && interner->bytes ? 0 : -ENOMEM;
}

void interner_clear(struct interner *interner)
{
    if (interner->count > 0)
        memset(interner->slots, 0, SLOT_COUNT * sizeof(*interner->slots));
    interner->count = 0;
    interner->used = 0;
}

uint32_t interner_add(struct interner *interner, const void *key, size_t size)
{
    size_t slot = hash_bytes(0, key, size) % SLOT_COUNT;

    for (; interner->slots[slot]; slot = (slot + 1) % SLOT_COUNT) {
        uint32_t number = interner->slots[slot] - 1;
        const ProtobufCBinaryData *known = &interner->keys[number];

        if (known->len == size && memcmp(known->data, key, size) == 0)
            return number;
    }

    uint8_t *copy = memcpy(interner->bytes + interner->used, key, size);
    copy[size] = '\0';
    interner->used += size + 1;
    interner->keys[interner->count] = (ProtobufCBinaryData){.len = size, .data = copy};
    interner->slots[slot] = ++interner->count;
    return interner->count - 1;
}
