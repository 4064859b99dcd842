#include "agent/interner.h"

#include <errno.h>
#include <stdlib.h>

int interner_init(struct interner *interner, size_t capacity)
{
    *interner = (struct interner){
        .keys = calloc(INTERNER_MAX_KEYS, sizeof(*interner->keys)),
        .slots = calloc(INTERNER_SLOTS, sizeof(*interner->slots)),
        .key_slots = calloc(INTERNER_MAX_KEYS, sizeof(*interner->key_slots)),
        .bytes = malloc(capacity),
        .capacity = capacity,
    };
    return interner->keys && interner->slots && interner->key_slots && interner->bytes ? 0
                                                                                       : -ENOMEM;
}

void interner_clear(struct interner *interner)
{
    for (uint32_t i = 0; i < interner->count; i++)
        interner->slots[interner->key_slots[i]] = 0;
    interner->count = 0;
    interner->used = 0;
}

uint32_t interner_insert(struct interner *interner, size_t slot, const void *key, size_t size)
{
    uint8_t *copy = memcpy(interner->bytes + interner->used, key, size);
    copy[size] = '\0';
    interner->used += size + 1;
    interner->keys[interner->count] = (ProtobufCBinaryData){.len = size, .data = copy};
    interner->key_slots[interner->count] = slot;
    interner->slots[slot] = ++interner->count;
    return interner->count - 1;
}
