#include "cli/export/nsys_strings.h"

#include <stdlib.h>

#include "common/hash.h"
#include "common/util.h"

#define CACHE_SLOTS 4096
#define CACHED_MAX_SIZE (2 * KIB)

enum statement {
    FIND,
    ADD,
    INDEX,
    STATEMENTS
};

struct cached {
    int64_t id;
    size_t size;
    char bytes[];
};

struct nsys_strings {
    sqlite3 *db;
    sqlite3_stmt *statements[STATEMENTS];
    struct cached *cache[CACHE_SLOTS];
};

struct nsys_strings *nsys_strings_new(sqlite3 *db)
{
    static const char *const texts[STATEMENTS] = {
        [FIND] = "SELECT id FROM string_hashes CROSS JOIN StringIds USING (id)"
                 " WHERE hash = ?1 AND value = ?2",
        [ADD] = "INSERT INTO StringIds (value) VALUES (?2)",
        [INDEX] = "INSERT INTO string_hashes VALUES (?1, last_insert_rowid())",
    };
    struct nsys_strings *strings = calloc(1, sizeof(*strings));

    if (!strings)
        return NULL;
    strings->db = db;
    for (size_t i = 0; i < STATEMENTS; i++) {
        if (sqlite3_prepare_v2(db, texts[i], -1, &strings->statements[i], NULL) != SQLITE_OK) {
            nsys_strings_free(strings);
            return NULL;
        }
    }
    return strings;
}

/* The statement's one value, 0 if it gives none, or -1 if it fails. */
static int64_t run(sqlite3_stmt *statement, uint64_t hash, struct text text)
{
    sqlite3_bind_int64(statement, 1, (int64_t)hash);
    if (sqlite3_bind_parameter_count(statement) > 1)
        sqlite3_bind_text(statement, 2, text.bytes, (int)text.size, SQLITE_STATIC);

    int64_t value = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    return sqlite3_reset(statement) == SQLITE_OK ? value : -1;
}

static int64_t find_or_add(struct nsys_strings *strings, uint64_t hash, struct text text)
{
    int64_t id = run(strings->statements[FIND], hash, text);

    if (id == 0 && run(strings->statements[ADD], hash, text) == 0 &&
        run(strings->statements[INDEX], hash, text) == 0)
        return sqlite3_last_insert_rowid(strings->db);
    return id > 0 ? id : 0;
}

static void remember(struct cached **slot, int64_t id, struct text text)
{
    free(*slot);
    *slot = malloc(sizeof(**slot) + text.size);
    if (*slot) {
        **slot = (struct cached){id, text.size};
        memcpy((*slot)->bytes, text.bytes, text.size);
    }
}

int64_t nsys_strings_id(struct nsys_strings *strings, struct text text)
{
    uint64_t hash = hash_bytes(0, text.bytes, text.size);
    struct cached **slot = &strings->cache[hash % CACHE_SLOTS];

    if (*slot && (*slot)->size == text.size && memcmp((*slot)->bytes, text.bytes, text.size) == 0)
        return (*slot)->id;

    int64_t id = find_or_add(strings, hash, text);
    if (id && text.size <= CACHED_MAX_SIZE)
        remember(slot, id, text);
    return id;
}

void nsys_strings_free(struct nsys_strings *strings)
{
    if (!strings)
        return;
    for (size_t i = 0; i < STATEMENTS; i++)
        sqlite3_finalize(strings->statements[i]);
    for (size_t i = 0; i < CACHE_SLOTS; i++)
        free(strings->cache[i]);
    free(strings);
}
