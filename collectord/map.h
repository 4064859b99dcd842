/* Entries of one size, found by a key of integers, and listed from least to most lately used. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

#define MAP_KEY_COLUMNS 4

struct map_key {
    int64_t columns[MAP_KEY_COLUMNS];
};

#define MAP_KEY(...) (&(const struct map_key){{__VA_ARGS__}})

/* The first member of every entry. */
struct map_entry {
    struct map_key key;
    uint32_t hash;
    TAILQ_ENTRY(map_entry) link;
};

struct map {
    struct htab *index;
    size_t entry_size, count;
    uint64_t seed;
    TAILQ_HEAD(map_order, map_entry) order;
};

void map_init(struct map *map, size_t entry_size);

/* Frees every entry. The map can be used again. */
void map_clear(struct map *map);

/* Finds an entry or adds a zeroed one, and makes it the newest. NULL without memory. */
void *map_get(struct map *map, const struct map_key *key);
void map_remove(struct map *map, void *entry);

static inline void *map_oldest(const struct map *map)
{
    return TAILQ_FIRST(&map->order);
}

static inline void *map_newest(const struct map *map)
{
    return TAILQ_LAST(&map->order, map_order);
}

static inline void *map_older(const void *entry)
{
    return TAILQ_PREV((const struct map_entry *)entry, map_order, link);
}

static inline void *map_newer(const void *entry)
{
    return TAILQ_NEXT((const struct map_entry *)entry, link);
}
