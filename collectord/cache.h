/* A bounded map from bytes to database ids. When it is full it forgets everything. */
#pragma once

#include <stdint.h>

#include "collectord/arena.h"

#define CACHE_BUCKETS 32768

/* A row's id, and the times of the records that use it. */
struct lease {
    int64_t id;
    int64_t first_ns;
    int64_t until_ns; /* the database keeps the row while it has records no later than this */
};

struct cache {
    struct arena entries;
    uint64_t seed;
    struct lease spare;
    struct cache_entry *buckets[CACHE_BUCKETS];
};

/* `cache` must be zeroed. */
void cache_init(struct cache *cache, size_t max_size);
void cache_clear(struct cache *cache);

/* The key's lease, good until the next call. It is zeroed for a new key: fill it in. */
struct lease *cache_slot(struct cache *cache, const void *key, size_t size);

/* Forgets the keys whose leases end before this time. */
void cache_expire(struct cache *cache, int64_t before_ns);
