/* The script's words for CUPTI's numbers: playjob reads them and the recorder writes them. */
#pragma once

#include <cupti.h>

struct words {
    const char *const *names; /* indexed by CUPTI's value, with gaps */
    size_t count;
};

extern const struct words copy_words, memory_words, um_words;
extern const struct words access_words, migration_cause_words, remote_map_cause_words;
extern const struct words runtime_call_words, driver_call_words;

/* Returns -1 if there is no such word. */
int words_find(const struct words *words, const char *name);

/* Returns NULL if the value has no word. */
const char *words_name(const struct words *words, size_t value);

/* The words for the flags of a unified-memory record of this kind. */
const struct words *um_flag_words(CUpti_ActivityUnifiedMemoryCounterKind kind);
