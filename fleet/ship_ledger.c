#include "fleet/ship_ledger.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cli/path.h"
#include "common/hash.h"

#define FIRST_CAPACITY 64

int ledger_add(struct ledger *ledger, int64_t start_ns, struct problem *problem)
{
    if (ledger->count == ledger->capacity) {
        size_t capacity = 2 * ledger->capacity ?: FIRST_CAPACITY;
        struct ledger_entry *entries = reallocarray(ledger->entries, capacity, sizeof(*entries));

        if (!entries)
            return problem_set(problem, -ENOMEM, "out of memory");
        ledger->entries = entries;
        ledger->capacity = capacity;
    }
    ledger->entries[ledger->count++] = (struct ledger_entry){.start_ns = start_ns};
    return 0;
}

void ledger_free(struct ledger *ledger)
{
    free(ledger->entries);
}

void ledger_recall(struct ledger *ledger, const struct target *target, const char *table)
{
    char path[PATH_MAX];
    FILE *file = path_format(path, "%s/%s", target->own, table) == 0 ? fopen(path, "re") : NULL;
    struct ledger_entry stored;
    size_t at = 0;

    if (!file)
        return;
    while (fread(&stored, sizeof(stored), 1, file) == 1) {
        while (at < ledger->count && ledger->entries[at].start_ns < stored.start_ns)
            at++;
        if (at < ledger->count && ledger->entries[at].start_ns == stored.start_ns)
            ledger->entries[at] = stored;
    }
    fclose(file);
}

int ledger_store(const struct ledger *ledger, const struct target *target, const char *table,
                 struct problem *problem)
{
    char path[PATH_MAX];

    if (path_format(path, "%s/%s", target->own, table) < 0)
        return problem_set(problem, -ENAMETOOLONG, "the path of a ledger is too long");
    return target_put(target, path, ledger->entries, ledger->count * sizeof(*ledger->entries),
                      problem);
}

uint64_t ledger_stamp_of(const char *path)
{
    struct stat status;

    if (stat(path, &status) < 0)
        return 0;
    return hash_mix(hash_mix(status.st_size, status.st_mtim.tv_sec), status.st_mtim.tv_nsec) | 1;
}
