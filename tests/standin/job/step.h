/* One line of a script, parsed. README.md gives the language. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/util.h"

#define UNSET INT64_MIN

struct moment {
    enum {
        MOMENT_UNSET,
        MOMENT_FROM_ORIGIN,
        MOMENT_FROM_NOW,
        MOMENT_RAW,
    } base;
    int64_t ns;
};

/* Name, type and default. */
#define STEP_FIELDS(NUMBER, TEXT, MOMENT, TRIPLE) \
    NUMBER(repeat, 1)                             \
    NUMBER(every, 0)                              \
    NUMBER(thread, 0)                             \
    NUMBER(threads, 0)                            \
    NUMBER(async, 0)                              \
    MOMENT(at)                                    \
    NUMBER(took, 0)                               \
    TEXT(call)                                    \
    TEXT(driver)                                  \
    NUMBER(result, 0)                             \
    NUMBER(gpu, 0)                                \
    NUMBER(context, UNSET)                        \
    NUMBER(stream, UNSET)                         \
    MOMENT(start)                                 \
    MOMENT(end)                                   \
    NUMBER(dur, NS_PER_US)                        \
    NUMBER(hold, 0)                               \
    NUMBER(graph, 0)                              \
    NUMBER(node, 0)                               \
    TEXT(name)                                    \
    NUMBER(pad, 0)                                \
    NUMBER(slot, 0)                               \
    TRIPLE(grid)                                  \
    TRIPLE(block)                                 \
    NUMBER(registers, 16)                         \
    NUMBER(static_shared, 0)                      \
    NUMBER(dynamic_shared, 0)                     \
    TEXT(kind)                                    \
    NUMBER(bytes, 4096)                           \
    TEXT(src)                                     \
    TEXT(dst)                                     \
    NUMBER(src_gpu, UNSET)                        \
    NUMBER(dst_gpu, UNSET)                        \
    TEXT(memory)                                  \
    NUMBER(value, 0)                              \
    NUMBER(address, 0)                            \
    NUMBER(pc, UNSET)                             \
    TEXT(access)                                  \
    TEXT(cause)                                   \
    NUMBER(groups, 1)                             \
    NUMBER(gpus, 0)                               \
    TEXT(domain)                                  \
    TEXT(form)                                    \
    NUMBER(id, 0)                                 \
    TEXT(uuid)                                    \
    TEXT(mig_uuid)                                \
    TRIPLE(cc)                                    \
    TEXT(function)                                \
    NUMBER(nth, 0)                                \
    NUMBER(error, 999)                            \
    NUMBER(status, 0)                             \
    TEXT(path)

/* An API call of either domain, looked up once so that repeats are quick. */
struct call {
    uint32_t runtime_id, driver_id; /* 0: none */
    const char *runtime_name, *driver_name;
    enum {
        PARAMS_NONE,
        PARAMS_KERNEL,
        PARAMS_KERNEL_EX,
        PARAMS_GRAPH,
    } params;
    bool same; /* no call is made, and the record belongs to the previous one */
};

struct step {
    const struct command *command;
    int line;
    struct call api;
#define NUMBER(field, fallback) int64_t field;
#define TEXT(field) const char *field;
#define MOMENT(field) struct moment field;
#define TRIPLE(field) int64_t field[3];
    STEP_FIELDS(NUMBER, TEXT, MOMENT, TRIPLE)
#undef NUMBER
#undef TEXT
#undef MOMENT
#undef TRIPLE
};

struct command {
    const char *name;
    void (*run)(const struct step *step);
    const char *call; /* the API call that it makes unless the line names another */
    const char *bare; /* the field that a word with no key sets */
};

/* Parses the words after the command, in place. Texts are interned. */
void step_parse(struct step *step, const struct command *command, int line, char *words);

/* Ends the process with a message that names the line. */
_Noreturn void step_fail(const struct step *step, const char *format, ...) PRINTF_LIKE(2, 3);

struct words;
/* The value of a word, or of a plain number; `fallback` for NULL. */
int step_word(const struct step *step, const struct words *words, const char *word, int fallback);

/* The one lasting copy of this text. Thread-safe. */
const char *intern(const char *text);

/* Returns its argument, and ends the process if that is NULL. */
void *checked(void *allocated);

static inline int64_t or_else(int64_t value, int64_t fallback)
{
    return value == UNSET ? fallback : value;
}
