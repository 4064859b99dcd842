/*
 * How collectord is doing at one moment. `warpline status`, the metrics and systemd are all told
 * from one of these. Taking it waits for no other thread's work.
 */
#pragma once

#include "collectord/client.h"
#include "collectord/sampler.h"

#define WRITER_STUCK_NS (30 * NS_PER_S)
#define WORD_SIZE 32

/* The store's states, and one that the store cannot report of itself. */
#define STATE_STUCK (STORE_FAILING + 1)
#define STATE_COUNT (STATE_STUCK + 1)

struct state {
    const char *name;
    bool healthy;
    const char *meaning;
};

extern const struct state snapshot_states[STATE_COUNT];

struct snapshot {
    const struct config *config;
    const struct state *state;
    int64_t started_ns;
    int64_t disk_bytes, disk_free_bytes; /* of the database's file system, or -1 */
    struct store_status store;
    struct clients_status clients;
    struct sampler_status sampler;
};

void snapshot_take(struct snapshot *snapshot, const struct clients *clients,
                   struct sampler *sampler, int64_t started_ns);

/* The views' word for a category or a cause of loss. Both return `word`. */
const char *category_word(int category, char word[WORD_SIZE]);
const char *cause_word(int cause, char word[WORD_SIZE]);
