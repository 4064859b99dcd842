#include "collectord/dictionary.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "collectord/cache.h"
#include "collectord/gpus.h"
#include "collectord/message.h"
#include "collectord/space.h"
#include "collectord/stage.h"
#include "collectord/symbol.h"
#include "collectord/text.h"
#include "proto/frame.h"

#define CACHE_MAX_SIZE (8 * MIB)
#define KEY_MAX_COLUMNS 10
#define LEASE_MAX_NS (60 * NS_PER_S)

enum section {
    TEXTS,
    SYMBOLS,
    ORIGINS,
    SHAPES,
    CALLERS,
    SECTION_COUNT
};

#define SECTION(table, unless)                                              \
    {                                                                       \
        "UPDATE " table " SET used_ns = ?1 WHERE id = ?2 AND used_ns < ?1", \
            "DELETE FROM " table " WHERE used_ns < ?" unless                \
    }

static const struct {
    const char *renew, *collect;
} sections[SECTION_COUNT] = {
    [TEXTS] = SECTION("texts", ""),
    [SYMBOLS] = SECTION("symbols", " AND id NOT IN (SELECT symbol FROM recent_launch_rows)"),
    [ORIGINS] = SECTION("origins", ""),
    [SHAPES] = SECTION("shapes", ""),
    [CALLERS] = SECTION("callers", ""),
};

_Static_assert(BATCH_MAX_TEXTS <= TABLE_MAX_ROWS, "ids has room for every text");

struct dictionary {
    struct sql *sql;
    const char *host;
    int64_t names_max_size;
    struct cache caches[SECTION_COUNT];

    const Wl__Batch *batch;
    struct process *process;
    int64_t newest_ns;
    int64_t gpus[BATCH_MAX_DEVICES];
    int64_t ids[SECTION_COUNT][TABLE_MAX_ROWS + 1]; /* by position; 0 until asked for */
};

struct dictionary *dictionary_new(struct sql *sql, const char *host, int64_t names_max_size)
{
    struct dictionary *dictionary = calloc(1, sizeof(*dictionary));

    if (!dictionary)
        return NULL;
    dictionary->sql = sql;
    dictionary->host = host;
    dictionary->names_max_size = names_max_size;
    for (size_t i = 0; i < SECTION_COUNT; i++)
        cache_init(&dictionary->caches[i], CACHE_MAX_SIZE);
    return dictionary;
}

void dictionary_forget(struct dictionary *dictionary)
{
    for (size_t i = 0; i < SECTION_COUNT; i++)
        cache_clear(&dictionary->caches[i]);
}

void dictionary_free(struct dictionary *dictionary)
{
    if (dictionary)
        dictionary_forget(dictionary);
    free(dictionary);
}

static void collect(struct dictionary *dictionary, enum section section, int64_t oldest_ns)
{
    SQL_RUN(dictionary->sql, sections[section].collect, sql_int(oldest_ns));
    if (sql_changed(dictionary->sql))
        cache_expire(&dictionary->caches[section], oldest_ns);
}

void dictionary_collect(struct dictionary *dictionary, int64_t oldest_ns)
{
    for (enum section section = 0; section < SECTION_COUNT; section++) {
        if (section != SYMBOLS)
            collect(dictionary, section, oldest_ns);
    }
}

void dictionary_collect_symbols(struct dictionary *dictionary, int64_t oldest_ns)
{
    collect(dictionary, SYMBOLS, oldest_ns);
}

/* The lease of the row just inserted, whose used_ns is the batch's newest time. */
static struct lease new_lease(const struct dictionary *dictionary)
{
    return (struct lease){sql_inserted(dictionary->sql), dictionary->newest_ns,
                          dictionary->newest_ns};
}

/* Returns the id. What has long been in use is renewed for long, and so seldom. */
static int64_t renew(struct dictionary *dictionary, enum section section, struct lease *lease)
{
    int64_t newest_ns = dictionary->newest_ns;

    if (lease->until_ns < newest_ns) {
        lease->until_ns = newest_ns + MIN((newest_ns - lease->first_ns) / 4, LEASE_MAX_NS);
        SQL_RUN(dictionary->sql, sections[section].renew, sql_int(lease->until_ns),
                sql_int(lease->id));
    }
    return lease->id;
}

void dictionary_enter(struct dictionary *dictionary, struct process *process,
                      const Wl__Batch *batch, int64_t newest_ns)
{
    const size_t positions[SECTION_COUNT] = {
        [TEXTS] = batch->n_texts + 1,           [SYMBOLS] = batch->n_texts + 1,
        [ORIGINS] = table_rows(batch->origins), [SHAPES] = table_rows(batch->shapes),
        [CALLERS] = table_rows(batch->callers),
    };

    dictionary->batch = batch;
    dictionary->process = process;
    dictionary->newest_ns = newest_ns;
    for (size_t i = 0; i < SECTION_COUNT; i++)
        memset(dictionary->ids[i], 0, positions[i] * sizeof(int64_t));
    for (size_t i = 0; i < batch->n_devices; i++)
        dictionary->gpus[i] = gpus_number(dictionary->sql, dictionary->host, batch->devices[i]);
}

int64_t dictionary_gpu(const struct dictionary *dictionary, uint64_t device)
{
    for (size_t i = 0; i < dictionary->batch->n_devices; i++) {
        if ((uint64_t)dictionary->batch->devices[i]->ordinal + 1 == device)
            return dictionary->gpus[i];
    }
    return STAGE_NULL;
}

/* None reads as empty. */
static ProtobufCBinaryData text_at(const struct dictionary *dictionary, uint64_t text)
{
    static uint8_t nothing[1];

    if (text == 0 || dictionary->batch->texts[text - 1].len == 0)
        return (ProtobufCBinaryData){.data = nothing};
    return dictionary->batch->texts[text - 1];
}

static int64_t intern_text(struct dictionary *dictionary, const uint8_t *bytes, size_t size)
{
    struct lease *lease = cache_slot(&dictionary->caches[TEXTS], bytes, size);

    if (lease->id == 0) {
        SQL_RUN(dictionary->sql, "INSERT INTO texts VALUES (NULL, ?, ?)",
                sql_int(dictionary->newest_ns), sql_text(bytes, size));
        *lease = new_lease(dictionary);
    }
    return renew(dictionary, TEXTS, lease);
}

int64_t dictionary_text(struct dictionary *dictionary, uint64_t text)
{
    int64_t *id = &dictionary->ids[TEXTS][text];

    if (text == 0)
        return STAGE_NULL;
    if (*id == 0) {
        ProtobufCBinaryData bytes = text_at(dictionary, text);

        *id = intern_text(dictionary, bytes.data, bytes.len);
    }
    return *id;
}

static bool has_too_many_names(const struct dictionary *dictionary, const struct process *process)
{
    return process->names > PROCESS_MAX_NAMES || process->name_bytes > dictionary->names_max_size;
}

int dictionary_check_names(const struct dictionary *dictionary, const struct process *process,
                           struct problem *problem)
{
    if (!has_too_many_names(dictionary, process))
        return 0;
    return problem_set(problem, -EPROTO,
                       "too many distinct kernel names: the limit for a process is %d, "
                       "or %" PRId64 " bytes",
                       PROCESS_MAX_NAMES, dictionary->names_max_size);
}

static struct lease insert_symbol(struct dictionary *dictionary, const char *mangled)
{
    char *name = symbol_demangle(mangled);
    char *short_name = symbol_short_name(mangled);
    struct sql_value key = sql_string(mangled);
    struct sql_value full = name ? sql_string(name) : key;
    struct sql_value brief = short_name ? sql_string(short_name) : full;

    SQL_RUN(dictionary->sql, "INSERT INTO symbols VALUES (NULL, ?, ?, ?, ?)",
            sql_int(dictionary->newest_ns), brief, full, key);
    dictionary->process->names++;
    /* The index holds the key a second time. */
    dictionary->process->name_bytes += (int64_t)(brief.size + full.size + 2 * key.size);
    free(short_name);
    free(name);
    return new_lease(dictionary);
}

static struct lease find_symbol(struct dictionary *dictionary, const char *mangled, bool may_add)
{
    const int64_t *known = SQL_RUN(dictionary->sql, "SELECT id FROM symbols WHERE mangled_name = ?",
                                   sql_string(mangled));

    if (known)
        return (struct lease){.id = known[0], .first_ns = dictionary->newest_ns};
    return may_add ? insert_symbol(dictionary, mangled) : (struct lease){0};
}

static int64_t store_symbol(struct dictionary *dictionary, ProtobufCBinaryData bytes,
                            struct lease *lease)
{
    char *mangled = text_clean(bytes.data, bytes.len);

    if (!mangled) {
        sql_fail_for_memory(dictionary->sql);
        return 0;
    }
    *lease = find_symbol(dictionary, mangled, !has_too_many_names(dictionary, dictionary->process));
    free(mangled);

    struct lease other = lease->id ? *lease : find_symbol(dictionary, OTHER_NAMES, true);
    return renew(dictionary, SYMBOLS, lease->id ? lease : &other);
}

static int64_t intern_symbol(struct dictionary *dictionary, ProtobufCBinaryData bytes)
{
    struct lease *lease = cache_slot(&dictionary->caches[SYMBOLS], bytes.data, bytes.len);

    if (lease->until_ns >= dictionary->newest_ns)
        return lease->id;

    int64_t mark = space_mark(dictionary->sql);
    int64_t id =
        lease->id ? renew(dictionary, SYMBOLS, lease) : store_symbol(dictionary, bytes, lease);
    space_charge(dictionary->sql, ACCOUNT_NOTES, mark);
    return id;
}

int64_t dictionary_symbol(struct dictionary *dictionary, uint64_t text)
{
    int64_t *id = &dictionary->ids[SYMBOLS][text];

    if (*id == 0)
        *id = intern_symbol(dictionary, text_at(dictionary, text));
    return *id;
}

/* Finds or stores the integers that stand at `row` of a section of the batch. */
static int64_t intern_row(struct dictionary *dictionary, enum section section, uint64_t row,
                          const char *insert, const uint64_t *key, size_t columns)
{
    struct lease *lease = cache_slot(&dictionary->caches[section], key, columns * sizeof(*key));

    if (lease->id == 0) {
        struct sql_value values[1 + KEY_MAX_COLUMNS] = {sql_int(dictionary->newest_ns)};

        for (size_t i = 0; i < columns; i++)
            values[1 + i] = sql_int(key[i]);
        sql_run(dictionary->sql, insert, values, 1 + columns);
        *lease = new_lease(dictionary);
    }
    dictionary->ids[section][row] = renew(dictionary, section, lease);
    return lease->id;
}

int64_t dictionary_origin(struct dictionary *dictionary, uint64_t row)
{
    const Wl__Origins *origins = dictionary->batch->origins;

    if (dictionary->ids[ORIGINS][row] != 0)
        return dictionary->ids[ORIGINS][row];

    const uint64_t key[] = {
        dictionary->process->id, dictionary_gpu(dictionary, origins->device[row]),
        origins->context[row],   origins->stream[row],
        origins->graph_id[row],  origins->thread_id[row],
    };
    return intern_row(
        dictionary, ORIGINS, row,
        "INSERT INTO origins VALUES (NULL, ?, ?, nullif(?, -1), ?, ?, nullif(?, 0), nullif(?, 0))",
        key, ARRAY_SIZE(key));
}

int64_t dictionary_shape(struct dictionary *dictionary, uint64_t row)
{
    const Wl__Shapes *shapes = dictionary->batch->shapes;

    if (dictionary->ids[SHAPES][row] != 0)
        return dictionary->ids[SHAPES][row];

    const uint64_t key[] = {
        dictionary_symbol(dictionary, shapes->name[row]),
        shapes->grid_x[row],
        shapes->grid_y[row],
        shapes->grid_z[row],
        shapes->block_x[row],
        shapes->block_y[row],
        shapes->block_z[row],
        shapes->registers[row],
        shapes->static_shared_bytes[row],
        shapes->dynamic_shared_bytes[row],
    };
    return intern_row(dictionary, SHAPES, row,
                      "INSERT INTO shapes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", key,
                      ARRAY_SIZE(key));
}

int64_t dictionary_caller(struct dictionary *dictionary, uint64_t row)
{
    const Wl__Callers *callers = dictionary->batch->callers;

    if (dictionary->ids[CALLERS][row] != 0)
        return dictionary->ids[CALLERS][row];

    ProtobufCBinaryData name = text_at(dictionary, callers->name[row]);
    int64_t stem = intern_text(dictionary, name.data, text_api_stem(name.data, name.len));
    const uint64_t key[] = {
        dictionary->process->id,
        callers->thread_id[row],
        callers->api[row],
        callers->result[row],
        stem,
        intern_text(dictionary, name.data, name.len),
    };
    return intern_row(dictionary, CALLERS, row,
                      "INSERT INTO callers VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", key,
                      ARRAY_SIZE(key));
}
