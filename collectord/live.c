#include "collectord/live.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collectord/space.h"
#include "schema/database.h"

#define SUFFIX_SIZE 64

/*
 * A commit survives a crash of collectord. One of the machine may cost the last few, and the jobs.
 * Some builds of SQLite overwrite what is deleted, which would double the writes of a full ring.
 */
static const char settings[] = "PRAGMA synchronous = NORMAL;"
                               "PRAGMA secure_delete = OFF;"
                               "PRAGMA temp_store = MEMORY";

static int lock_file(struct live *live, const char *path, struct problem *problem)
{
    live->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOCTTY, DATABASE_MODE);
    if (live->lock_fd < 0)
        return problem_set(problem, -errno, "cannot open %s: %s", path, strerror(errno));
    if (flock(live->lock_fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return problem_set(problem, -EBUSY, "another collectord is writing %s", path);
    return 0;
}

static void check_pages(struct sql *sql)
{
    if (space_of_file(sql) <= (int64_t)CHECKED_MAX_SIZE &&
        !sql_integer(sql, "SELECT quick_check = 'ok' FROM pragma_quick_check(1)", true))
        sql_fail(sql, SQLITE_CORRUPT, NULL);
}

static bool make_parts(struct live *live)
{
    struct sql *sql = live->sql;

    live->dictionary = dictionary_new(sql, live->system.nodename, live->budget.names);
    live->stats = stats_new(sql, live->dictionary);
    live->usage = usage_new(sql, live->dictionary);
    live->wal = wal_new(sql, &live->budget);
    live->detail = detail_new(sql, live->wal, live->dictionary, &live->counts);
    live->processes =
        (struct processes){.sql = sql, .counts = &live->counts, .host = live->system.nodename};
    live->retention = (struct retention){.sql = sql,
                                         .wal = live->wal,
                                         .dictionary = live->dictionary,
                                         .detail = live->detail,
                                         .budget = &live->budget};
    return live->dictionary && live->stats && live->usage && live->wal && live->detail;
}

static int assemble(struct live *live, sqlite3 *db, struct problem *problem)
{
    live->sql = sql_new(db);
    if (!live->sql)
        return problem_set(problem, -ENOMEM, "out of memory");

    bool ready = sqlite3_exec(db, settings, NULL, NULL, NULL) == SQLITE_OK && make_parts(live);
    check_pages(live->sql);

    int error = sql_commit(live->sql, problem);
    if (error == 0 && !ready)
        return problem_set(problem, -EIO, "cannot set up the database: no memory, or a lost table");
    return error;
}

/* The result is to be closed even on failure. */
static int try_open(const char *path, uint64_t max_size, struct live **result,
                    struct problem *problem)
{
    struct live *live = *result = calloc(1, sizeof(*live));
    sqlite3 *db = NULL;

    if (!live)
        return problem_set(problem, -ENOMEM, "out of memory");

    int error = lock_file(live, path, problem);
    if (error == 0)
        error = database_open_writer(path, &db, problem);
    if (error < 0)
        return error;
    uname(&live->system);
    live->budget = budget_make(max_size, live->lock_fd);
    return assemble(live, db, problem);
}

int live_open(const char *path, uint64_t max_size, struct live **result, struct problem *set_aside,
              struct problem *problem)
{
    struct live *live;
    int error = try_open(path, max_size, &live, problem);

    if (error == -EUCLEAN && live) {
        const struct problem cause = *problem;

        error = live_set_aside(live, path, &cause, set_aside, problem);
        live_close(live);
        live = NULL;
        if (error == 0)
            error = try_open(path, max_size, &live, problem);
    }
    if (error < 0)
        live_close(live);
    else
        *result = live;
    return error;
}

/* Returns 0 or -errno. */
static int rename_part(const char *path, const char *suffix, const char *part)
{
    char from[PATH_MAX + SUFFIX_SIZE];
    char to[PATH_MAX + 2 * SUFFIX_SIZE];

    snprintf(from, sizeof(from), "%s%s", path, part);
    snprintf(to, sizeof(to), "%s%s%s", path, suffix, part);
    if (access(to, F_OK) == 0)
        return -EEXIST;
    return rename(from, to) == 0 || errno == ENOENT ? 0 : -errno;
}

static bool is_at(const struct live *live, const char *path)
{
    struct stat ours;
    struct stat there;

    return fstat(live->lock_fd, &ours) == 0 && stat(path, &there) == 0 &&
           ours.st_dev == there.st_dev && ours.st_ino == there.st_ino;
}

int live_set_aside(struct live *live, const char *path, const struct problem *cause,
                   struct problem *set_aside, struct problem *problem)
{
    /* The database goes last: SQLite deletes a WAL that it finds beside an empty one. */
    static const char *const parts[] = {"-wal", "-shm", ""};
    char real_path[PATH_MAX];
    char suffix[SUFFIX_SIZE];
    int error = 0;

    if (live->sql)
        sqlite3_db_config(sql_database(live->sql), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    if (!realpath(path, real_path) || !is_at(live, real_path))
        return 0;
    snprintf(suffix, sizeof(suffix), ".corrupt-%lld", (long long)(wall_ns() / NS_PER_MS));
    for (size_t i = 0; error == 0 && i < ARRAY_SIZE(parts); i++)
        error = rename_part(real_path, suffix, parts[i]);
    if (error < 0)
        return problem_set(problem, error, "%s is corrupt, and cannot be set aside: %s", path,
                           strerror(-error));
    problem_set(set_aside, 0, "%s%s", real_path, suffix);
    warnx("%s; the corrupt database is set aside as %s", cause->message, set_aside->message);
    return 0;
}

void live_close(struct live *live)
{
    if (!live)
        return;
    processes_clear(&live->processes);
    usage_free(live->usage);
    stats_free(live->stats);
    detail_free(live->detail);
    dictionary_free(live->dictionary);
    sql_free(live->sql);
    /* Last, because closing any descriptor of a file drops SQLite's locks on it. */
    wal_free(live->wal);
    if (live->lock_fd >= 0)
        close(live->lock_fd);
    free(live);
}
