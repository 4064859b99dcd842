#include "collectord/cache.h"

#include <string.h>

#include "common/hash.h"
#include "common/util.h"

struct cache_entry {
    struct cache_entry *next;
    uint64_t hash;
    struct lease lease;
    size_t size;
    char key[];
};

void cache_init(struct cache *cache, size_t max_size)
{
    cache->entries.limit = max_size;
    cache->seed = hash_mix((uintptr_t)cache, monotonic_ns());
}

void cache_clear(struct cache *cache)
{
    if (cache->entries.used > 0)
        memset(cache->buckets, 0, sizeof(cache->buckets));
    arena_clear(&cache->entries);
}

struct lease *cache_slot(struct cache *cache, const void *key, size_t size)
{
    uint64_t hash = hash_bytes(cache->seed, key, size);
    struct cache_entry **bucket = &cache->buckets[hash % CACHE_BUCKETS];
    struct cache_entry *entry;

    for (entry = *bucket; entry; entry = entry->next) {
        if (entry->hash == hash && entry->size == size && memcmp(entry->key, key, size) == 0)
            return &entry->lease;
    }
    entry = arena_alloc(&cache->entries, sizeof(*entry) + size);
    if (!entry) {
        cache_clear(cache);
        cache->spare = (struct lease){0};
        return &cache->spare;
    }
    *entry = (struct cache_entry){.next = *bucket, .hash = hash, .size = size};
    memcpy(entry->key, key, size);
    *bucket = entry;
    return &entry->lease;
}

void cache_expire(struct cache *cache, int64_t before_ns)
{
    for (size_t i = 0; i < CACHE_BUCKETS; i++) {
        for (struct cache_entry **link = &cache->buckets[i]; *link;) {
            if ((*link)->lease.until_ns < before_ns)
                *link = (*link)->next;
            else
                link = &(*link)->next;
        }
    }
}
