#include "collectord/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "collectord/detail.h"
#include "collectord/message.h"
#include "collectord/notes.h"
#include "schema/database.h"

#define DATABASE_MODE 0640
#define STAGED_MAX_SIZE (32 * MIB)
#define CHECKPOINT_WAL_SIZE (16 * MIB)

/* A commit survives a crash of collectord. One of the machine may cost the last few, and the jobs.
 */
static const char settings[] = "PRAGMA synchronous = NORMAL;"
                               "PRAGMA cache_size = -32768;" /* KiB */
                               "PRAGMA journal_size_limit = 67108864;"
                               "PRAGMA temp_store = MEMORY";

struct store {
    int lock_fd;
    struct utsname system;
    size_t wal_size;
    struct sql *sql;
    struct dictionary *dictionary;
    struct detail *detail;
    struct processes processes;
};

static int lock_file(struct store *store, const char *path, struct problem *problem)
{
    store->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOCTTY, DATABASE_MODE);
    if (store->lock_fd < 0)
        return problem_set(problem, -errno, "cannot open %s: %s", path, strerror(errno));
    if (flock(store->lock_fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return problem_set(problem, -EBUSY, "another collectord is writing %s", path);
    return 0;
}

static int note_wal_size(void *context, UNUSED sqlite3 *db, UNUSED const char *name, int pages)
{
    struct store *store = context;

    store->wal_size = pages * DATABASE_PAGE_SIZE;
    return SQLITE_OK;
}

static int assemble(struct store *store, sqlite3 *db, struct problem *problem)
{
    uname(&store->system);
    sqlite3_wal_hook(db, note_wal_size, store);
    store->sql = sql_new(db);
    if (store->sql && sqlite3_exec(db, settings, NULL, NULL, NULL) == SQLITE_OK)
        store->dictionary = dictionary_new(store->sql, store->system.nodename);
    if (store->dictionary)
        store->detail = detail_new(store->sql, store->dictionary);
    if (store->sql && sql_commit(store->sql, problem) < 0)
        return -EIO;
    if (!store->detail)
        return problem_set(problem, -EIO, "cannot set up the database: no memory, or a lost table");
    store->processes = (struct processes){.sql = store->sql, .host = store->system.nodename};
    return 0;
}

int(store_open)(const struct config *config, struct store **result, struct problem *problem)
{
    const char *path = config->db_path;
    struct store *store = calloc(1, sizeof(*store));
    sqlite3 *db;

    if (!store)
        return problem_set(problem, -ENOMEM, "out of memory");

    int error = lock_file(store, path, problem);
    if (error == 0)
        error = database_open_writer(path, &db, problem);
    if (error == 0)
        error = assemble(store, db, problem);
    if (error < 0)
        store_close(store);
    else
        *result = store;
    return error;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    processes_clear(&store->processes);
    detail_free(store->detail);
    dictionary_free(store->dictionary);
    sql_free(store->sql);
    /* Last, because closing any descriptor of a file drops SQLite's locks on it. */
    if (store->lock_fd >= 0)
        close(store->lock_fd);
    free(store);
}

struct process *store_join(struct store *store, const struct peer *peer, const Wl__Hello *hello)
{
    return processes_join(&store->processes, peer, hello);
}

void store_leave(struct store *store, struct process *process, const char *refusal)
{
    struct problem note;

    if (refusal[0] != '\0') {
        problem_set(&note, 0, "collectord dropped the connection: %s", refusal);
        notes_add_diagnostic(store->sql, process->id, wall_ns(), sql_string(note.message));
    }
    processes_leave(&store->processes, process);
}

/* The agent has let go of batches that this file never had: it was replaced while the job ran. */
static void note_gap(struct store *store, const struct process *process, const Wl__Batch *batch)
{
    const Wl__Loss loss = {.start_ns = process->heard_ns, .end_ns = time_or_now(batch->time_ns)};
    struct problem note;

    problem_set(&note, 0, "batches %" PRIu64 " to %" PRIu64 " are not in this database",
                process->taken + 1, batch->number - 1);
    notes_add_diagnostic(store->sql, process->id, loss.end_ns, sql_string(note.message));
    notes_add_loss(store->sql, process->id, &loss);
}

int store_add_batch(struct store *store, struct process *process, const Wl__Batch *batch,
                    struct problem *problem)
{
    if (batch->number <= process->taken)
        return 0;
    if (process->exited)
        return problem_set(problem, -EPROTO, "a batch follows the last one");
    if (batch->number > process->taken + 1)
        note_gap(store, process, batch);
    dictionary_enter(store->dictionary, process->id, batch);
    detail_add_batch(store->detail, process, batch);
    notes_add_batch(store->sql, store->dictionary, process->id, batch);
    processes_take(&store->processes, process, batch);
    return 0;
}

bool store_cut_absent(struct store *store, bool all)
{
    return processes_cut_absent(&store->processes, all);
}

bool store_is_full(const struct store *store)
{
    return sql_has_failed(store->sql) || detail_size(store->detail) >= STAGED_MAX_SIZE;
}

int store_commit(struct store *store, struct problem *problem)
{
    detail_flush(store->detail);
    processes_save(&store->processes);

    int error = sql_commit(store->sql, problem);
    if (error < 0) {
        dictionary_forget(store->dictionary);
        processes_clear(&store->processes);
        /* On a full disk, the room that the WAL already has is the only room there is. */
        store->wal_size = CHECKPOINT_WAL_SIZE;
    } else {
        processes_settle(&store->processes);
    }
    return error;
}

void store_checkpoint(struct store *store)
{
    if (store->wal_size < CHECKPOINT_WAL_SIZE)
        return;
    store->wal_size = 0;
    sqlite3_wal_checkpoint_v2(sql_database(store->sql), NULL, SQLITE_CHECKPOINT_PASSIVE, NULL,
                              NULL);
}
