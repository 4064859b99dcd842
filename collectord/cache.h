/* A bounded map from bytes to database ids. When it is full it forgets everything. */
#pragma once

#include <stdint.h>

#include "collectord/arena.h"

#define CACHE_BUCKETS 32768

struct cache {
    struct arena entries;
    uint64_t seed;
    int64_t spare;
    struct cache_entry *buckets[CACHE_BUCKETS];
};

/* `cache` must be zeroed. */
void cache_init(struct cache *cache, size_t max_size);
void cache_clear(struct cache *cache);

/* Where the key's id is kept, until the next call. It holds 0 for a new key: store the id there. */
int64_t *cache_slot(struct cache *cache, const void *key, size_t size);
