#include "agent/kept.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "common/hash.h"
#include "proto/frame.h"

#define KEPT_BUDGET (8 * MIB)
#define BUCKET_COUNT 8192
#define CACHE_SIZE 2048

struct kept {
    struct kept *next;
    char text[];
};

static _Atomic(struct kept *) buckets[BUCKET_COUNT];
static _Atomic(const char *) by_address[CACHE_SIZE];
static atomic_size_t kept_bytes;

static struct kept *kept_new(const char *text, size_t length)
{
    size_t size = sizeof(struct kept) + length + 1;
    struct kept *kept = atomic_load(&kept_bytes) + size <= KEPT_BUDGET ? malloc(size) : NULL;

    if (kept) {
        atomic_fetch_add(&kept_bytes, size);
        memcpy(kept->text, text, length);
        kept->text[length] = '\0';
    }
    return kept;
}

const char *keep_text(const char *text)
{
    if (!text)
        return NULL;

    size_t length = strnlen(text, TEXT_MAX_SIZE);
    _Atomic(struct kept *) *bucket = &buckets[hash_bytes(0, text, length) % BUCKET_COUNT];
    struct kept *first = atomic_load(bucket);
    struct kept *fresh = NULL;

    do {
        for (struct kept *known = first; known; known = known->next) {
            if (strncmp(known->text, text, TEXT_MAX_SIZE) == 0) {
                free(fresh);
                return known->text;
            }
        }
        if (!fresh && !(fresh = kept_new(text, length)))
            return NULL;
        fresh->next = first;
    } while (!atomic_compare_exchange_strong(bucket, &first, fresh));
    return fresh->text;
}

const char *keep_name(const char *name)
{
    _Atomic(const char *) *cached = &by_address[hash_mix(0, (uintptr_t)name) % CACHE_SIZE];
    const char *kept = atomic_load_explicit(cached, memory_order_acquire);

    /* The address is only a hint: its owner may have put another text there. */
    if (name && kept && strcmp(kept, name) == 0)
        return kept;
    kept = keep_text(name);
    atomic_store_explicit(cached, kept, memory_order_release);
    return kept;
}
