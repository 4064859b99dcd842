#include "collectord/dictionary.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collectord/cache.h"
#include "collectord/message.h"
#include "collectord/stage.h"
#include "collectord/symbol.h"
#include "collectord/text.h"
#include "proto/frame.h"

#define CACHE_MAX_SIZE (8 * MIB)
#define KEY_MAX_COLUMNS 10
#define UUID_TEXT_SIZE sizeof("GPU-00000000-0000-0000-0000-000000000000")

enum section {
    TEXTS,
    SYMBOLS,
    ORIGINS,
    SHAPES,
    CALLERS,
    SECTION_COUNT
};

_Static_assert(BATCH_MAX_TEXTS <= TABLE_MAX_ROWS, "ids has room for every text");

struct dictionary {
    struct sql *sql;
    const char *host;
    struct cache caches[SECTION_COUNT];

    const Wl__Batch *batch;
    int64_t process_id;
    int64_t gpus[BATCH_MAX_DEVICES];
    int64_t ids[SECTION_COUNT][TABLE_MAX_ROWS + 1]; /* by position; 0 until asked for */
};

struct dictionary *dictionary_new(struct sql *sql, const char *host)
{
    struct dictionary *dictionary = calloc(1, sizeof(*dictionary));

    if (!dictionary)
        return NULL;
    dictionary->sql = sql;
    dictionary->host = host;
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

/* As nvidia-smi -L prints it. */
static struct sql_value format_uuid(char text[UUID_TEXT_SIZE], const char *prefix,
                                    ProtobufCBinaryData uuid)
{
    char *end = stpcpy(text, prefix);

    for (size_t i = 0; i < uuid.len; i++) {
        bool opens_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);

        end += snprintf(end, text + UUID_TEXT_SIZE - end, "%s%02x", opens_group ? "-" : "",
                        uuid.data[i]);
    }
    return uuid.len ? sql_string(text) : sql_null();
}

static int64_t store_gpu(struct dictionary *dictionary, const Wl__Device *device)
{
    char uuid_text[UUID_TEXT_SIZE];
    char parent_text[UUID_TEXT_SIZE];
    struct sql_value uuid =
        format_uuid(uuid_text, device->parent_uuid.len ? "MIG" : "GPU", device->uuid);
    const int64_t *known =
        SQL_RUN(dictionary->sql, "SELECT gpu FROM gpu_rows WHERE uuid = ?", uuid);

    if (known)
        return known[0];
    SQL_RUN(dictionary->sql,
            "INSERT INTO gpu_rows SELECT ifnull(max(gpu) + 1, 0), ?, ?, ?, ?, ? || '.' || ?, ? "
            "FROM gpu_rows",
            sql_string(dictionary->host), uuid,
            format_uuid(parent_text, "GPU", device->parent_uuid),
            sql_label(device->name.data, device->name.len), sql_nonzero(device->compute_major),
            sql_int(device->compute_minor), sql_nonzero(device->memory_bytes));
    return sql_inserted(dictionary->sql);
}

void dictionary_enter(struct dictionary *dictionary, int64_t process_id, const Wl__Batch *batch)
{
    const size_t positions[SECTION_COUNT] = {
        [TEXTS] = batch->n_texts + 1,           [SYMBOLS] = batch->n_texts + 1,
        [ORIGINS] = table_rows(batch->origins), [SHAPES] = table_rows(batch->shapes),
        [CALLERS] = table_rows(batch->callers),
    };

    dictionary->batch = batch;
    dictionary->process_id = process_id;
    for (size_t i = 0; i < SECTION_COUNT; i++)
        memset(dictionary->ids[i], 0, positions[i] * sizeof(int64_t));
    for (size_t i = 0; i < batch->n_devices; i++)
        dictionary->gpus[i] = store_gpu(dictionary, batch->devices[i]);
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
    int64_t *id = cache_slot(&dictionary->caches[TEXTS], bytes, size);

    if (*id == 0) {
        SQL_RUN(dictionary->sql, "INSERT INTO texts VALUES (NULL, ?)", sql_text(bytes, size));
        *id = sql_inserted(dictionary->sql);
    }
    return *id;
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

static int64_t insert_symbol(struct sql *sql, const char *mangled)
{
    char *name = symbol_demangle(mangled);
    char *short_name = symbol_short_name(mangled);
    struct sql_value full = sql_string(name ? name : mangled);

    SQL_RUN(sql, "INSERT INTO symbols VALUES (NULL, ?, ?, ?)",
            short_name ? sql_string(short_name) : full, full, sql_string(mangled));
    free(short_name);
    free(name);
    return sql_inserted(sql);
}

static int64_t store_symbol(struct sql *sql, ProtobufCBinaryData bytes)
{
    char *mangled = text_clean(bytes.data, bytes.len);

    if (!mangled) {
        sql_fail_for_memory(sql);
        return 0;
    }

    const int64_t *known =
        SQL_RUN(sql, "SELECT id FROM symbols WHERE mangled_name = ?", sql_string(mangled));
    int64_t id = known ? known[0] : insert_symbol(sql, mangled);
    free(mangled);
    return id;
}

int64_t dictionary_symbol(struct dictionary *dictionary, uint64_t text)
{
    int64_t *id = &dictionary->ids[SYMBOLS][text];

    if (*id == 0) {
        ProtobufCBinaryData bytes = text_at(dictionary, text);
        int64_t *cached = cache_slot(&dictionary->caches[SYMBOLS], bytes.data, bytes.len);

        if (*cached == 0)
            *cached = store_symbol(dictionary->sql, bytes);
        *id = *cached;
    }
    return *id;
}

/* Finds or stores the integers that stand at `row` of a section of the batch. */
static int64_t intern_row(struct dictionary *dictionary, enum section section, uint64_t row,
                          const char *insert, const uint64_t *key, size_t columns)
{
    int64_t *id = cache_slot(&dictionary->caches[section], key, columns * sizeof(*key));

    if (*id == 0) {
        struct sql_value values[KEY_MAX_COLUMNS];

        for (size_t i = 0; i < columns; i++)
            values[i] = sql_int(key[i]);
        sql_run(dictionary->sql, insert, values, columns);
        *id = sql_inserted(dictionary->sql);
    }
    dictionary->ids[section][row] = *id;
    return *id;
}

int64_t dictionary_origin(struct dictionary *dictionary, uint64_t row)
{
    const Wl__Origins *origins = dictionary->batch->origins;

    if (dictionary->ids[ORIGINS][row] != 0)
        return dictionary->ids[ORIGINS][row];

    const uint64_t key[] = {
        dictionary->process_id, dictionary_gpu(dictionary, origins->device[row]),
        origins->context[row],  origins->stream[row],
        origins->graph_id[row], origins->thread_id[row],
    };
    return intern_row(
        dictionary, ORIGINS, row,
        "INSERT INTO origins VALUES (NULL, ?, nullif(?, -1), ?, ?, nullif(?, 0), nullif(?, 0))",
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
                      "INSERT INTO shapes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", key,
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
        dictionary->process_id,
        callers->thread_id[row],
        callers->api[row],
        callers->result[row],
        stem,
        intern_text(dictionary, name.data, name.len),
    };
    return intern_row(dictionary, CALLERS, row,
                      "INSERT INTO callers VALUES (NULL, ?, ?, ?, ?, ?, ?)", key, ARRAY_SIZE(key));
}
