#include "collectord/wal.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "schema/database.h"

#define CHECKPOINT_MAX_SIZE ((int64_t)(16 * MIB))
#define KEPT_MAX_SIZE ((int64_t)(64 * MIB)) /* of the file, once the WAL starts over */
#define HELD_MAX_SIZE ((int64_t)(64 * MIB))
#define FRAME_SIZE ((int64_t)DATABASE_PAGE_SIZE + 24)

/* Agents can absorb this wait, and it spares the detail from a reader that is merely slow. */
#define READER_WAIT_MS 1000
#define WRITE_LOCK_WAIT_MS 5000

/* The bytes of the -shm file that readers lock, in SQLite's WAL-mode file format. */
#define READ_LOCKS_START 123
#define READ_LOCKS_COUNT 5

struct wal {
    struct sql *sql;
    struct budget budget;
    int shm_fd;
    int64_t size;
    bool written, pinned, blocked;
};

static int note_size(void *context, UNUSED sqlite3 *db, UNUSED const char *name, int frames)
{
    struct wal *wal = context;

    wal->size = frames * FRAME_SIZE;
    wal->written = true;
    return SQLITE_OK;
}

static bool configure(sqlite3 *db, const struct budget *budget)
{
    char *script = sqlite3_mprintf("PRAGMA cache_size = -%lld; PRAGMA journal_size_limit = %lld",
                                   (long long)(budget->transaction / (int64_t)KIB),
                                   (long long)MIN(budget->wal, KEPT_MAX_SIZE));
    bool done = script && sqlite3_exec(db, script, NULL, NULL, NULL) == SQLITE_OK;

    sqlite3_free(script);
    return done;
}

static bool open_shm(struct wal *wal, const char *path)
{
    char *shm_path = sqlite3_mprintf("%s-shm", path);

    wal->shm_fd = shm_path ? open(shm_path, O_RDONLY | O_CLOEXEC) : -1;
    sqlite3_free(shm_path);
    return wal->shm_fd >= 0;
}

struct wal *wal_new(struct sql *sql, const struct budget *budget)
{
    sqlite3 *db = sql_database(sql);
    struct wal *wal = malloc(sizeof(*wal));

    if (!wal)
        return NULL;
    *wal = (struct wal){.sql = sql, .budget = *budget, .shm_fd = -1};
    if (!configure(db, budget) || !open_shm(wal, sqlite3_db_filename(db, "main"))) {
        wal_free(wal);
        return NULL;
    }
    sqlite3_wal_hook(db, note_size, wal);
    return wal;
}

void wal_free(struct wal *wal)
{
    if (!wal)
        return;
    if (wal->shm_fd >= 0)
        close(wal->shm_fd);
    free(wal);
}

static int restart(struct wal *wal, int wait_ms)
{
    sqlite3 *db = sql_database(wal->sql);
    int frames = -1;

    sqlite3_busy_timeout(db, wait_ms);
    int status = sqlite3_wal_checkpoint_v2(db, NULL, SQLITE_CHECKPOINT_RESTART, &frames, NULL);
    sqlite3_busy_timeout(db, WRITE_LOCK_WAIT_MS);
    if (status == SQLITE_OK)
        wal->size = 0;
    else if (frames >= 0)
        wal->size = frames * FRAME_SIZE;
    return status;
}

static bool is_at_budget(const struct wal *wal)
{
    return wal->size >= wal->budget.wal / 2;
}

void wal_checkpoint(struct wal *wal, bool at_once)
{
    bool due = at_once || wal->size >= MIN(wal->budget.wal / 4, CHECKPOINT_MAX_SIZE);
    int status = due ? restart(wal, is_at_budget(wal) ? READER_WAIT_MS : 0) : SQLITE_OK;
    bool blocked = status == SQLITE_BUSY && is_at_budget(wal);

    if (blocked != wal->blocked)
        sqlite3_exec(sql_database(wal->sql),
                     blocked ? "PRAGMA cache_spill = OFF" : "PRAGMA cache_spill = ON", NULL, NULL,
                     NULL);
    wal->blocked = blocked;
    wal->pinned = status == SQLITE_BUSY;
    if (status == SQLITE_CORRUPT || (status != SQLITE_BUSY && is_at_budget(wal)))
        sql_fail(wal->sql, status, NULL);

    int unused;
    sqlite3_db_status(sql_database(wal->sql), SQLITE_DBSTATUS_CACHE_WRITE, &unused, &unused, true);
}

bool wal_take_written(struct wal *wal)
{
    bool written = wal->written;

    wal->written = false;
    return written;
}

static int64_t measure(struct wal *wal, int what)
{
    int now = 0;
    int unused;

    sqlite3_db_status(sql_database(wal->sql), what, &now, &unused, false);
    return now;
}

/* Whether the changed pages take less. SQLite tells only how many it has cached, changed or not. */
static bool changes_fit(struct wal *wal, int64_t size)
{
    if (measure(wal, SQLITE_DBSTATUS_CACHE_USED) < size)
        return true;
    sqlite3_db_release_memory(sql_database(wal->sql));
    return measure(wal, SQLITE_DBSTATUS_CACHE_USED) < size;
}

static int64_t room(const struct wal *wal)
{
    return wal->budget.wal - wal->size;
}

bool wal_has_room(struct wal *wal)
{
    return changes_fit(wal, room(wal) - measure(wal, SQLITE_DBSTATUS_CACHE_WRITE) * FRAME_SIZE);
}

bool wal_is_pinned(const struct wal *wal)
{
    return wal->pinned;
}

bool wal_is_blocked(const struct wal *wal)
{
    return wal->blocked;
}

bool wal_can_hold_detail(struct wal *wal, int64_t size)
{
    return changes_fit(wal, MIN(room(wal) / 2, wal->budget.transaction) - size);
}

bool wal_can_hold_rollups(struct wal *wal)
{
    return changes_fit(wal, MIN(MAX(room(wal), wal->budget.wal / 8), HELD_MAX_SIZE));
}

/* A process does not see its own locks, so these are other processes' readers. */
static bool has_readers(const struct wal *wal)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = READ_LOCKS_START, .l_len = READ_LOCKS_COUNT};

    return fcntl(wal->shm_fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* A checkpoint cannot run on a connection whose transaction is open, so this makes its own. */
static bool reader_needs_old_pages(const struct wal *wal)
{
    const char *path = sqlite3_db_filename(sql_database(wal->sql), "main");
    sqlite3 *probe = NULL;
    int frames = 0;
    int copied = 0;
    int status = sqlite3_open_v2(path, &probe, SQLITE_OPEN_READWRITE, NULL);

    if (status == SQLITE_OK) {
        sqlite3_db_config(probe, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        /* A connection finds its WAL when it first reads. */
        status = sqlite3_exec(probe, "PRAGMA user_version", NULL, NULL, NULL);
    }
    if (status == SQLITE_OK)
        status =
            sqlite3_wal_checkpoint_v2(probe, NULL, SQLITE_CHECKPOINT_PASSIVE, &frames, &copied);
    sqlite3_close(probe);
    return status == SQLITE_OK ? copied < frames : has_readers(wal);
}

/*
 * A reader that came later than the first may block the WAL again at once. So that a chain of them
 * cannot make it grow for ever, a transaction that does not fit waits until there is none.
 */
bool wal_can_resume(struct wal *wal, int64_t size)
{
    return !reader_needs_old_pages(wal) &&
           (changes_fit(wal, room(wal) / 2 - size) || !has_readers(wal));
}
