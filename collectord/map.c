#include "collectord/map.h"

#include <libiberty/hashtab.h>
#include <stdlib.h>

#include "common/hash.h"
#include "common/util.h"

#define FIRST_CAPACITY 256

static hashval_t hash_of(const void *entry)
{
    return ((const struct map_entry *)entry)->hash;
}

/* An entry opens with its key, so either side may be a bare one. */
static int keys_are_equal(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(struct map_key)) == 0;
}

void map_init(struct map *map, size_t entry_size)
{
    *map = (struct map){.entry_size = entry_size, .seed = hash_mix((uintptr_t)map, monotonic_ns())};
    TAILQ_INIT(&map->order);
}

void map_clear(struct map *map)
{
    if (map->index)
        htab_delete(map->index);
    map_init(map, map->entry_size);
}

static struct map_entry *add(struct map *map, const struct map_key *key, uint32_t hash)
{
    if (!map->index)
        map->index = htab_create_alloc(FIRST_CAPACITY, hash_of, keys_are_equal, free, calloc, free);

    struct map_entry *entry = map->index ? calloc(1, map->entry_size) : NULL;
    void **slot = entry ? htab_find_slot_with_hash(map->index, key, hash, INSERT) : NULL;
    if (!slot) {
        free(entry);
        return NULL;
    }
    *entry = (struct map_entry){.key = *key, .hash = hash};
    *slot = entry;
    map->count++;
    return entry;
}

void *map_get(struct map *map, const struct map_key *key)
{
    uint32_t hash = (uint32_t)hash_bytes(map->seed, key, sizeof(*key));
    struct map_entry *entry = map->index ? htab_find_with_hash(map->index, key, hash) : NULL;

    if (entry)
        TAILQ_REMOVE(&map->order, entry, link);
    else
        entry = add(map, key, hash);
    if (entry)
        TAILQ_INSERT_TAIL(&map->order, entry, link);
    return entry;
}

void map_remove(struct map *map, void *entry)
{
    TAILQ_REMOVE(&map->order, (struct map_entry *)entry, link);
    map->count--;
    htab_remove_elt_with_hash(map->index, entry, hash_of(entry));
}
