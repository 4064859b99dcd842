#include "schema/database.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "schema/migrate.h"

#define BUSY_TIMEOUT_MS 5000
#define FORMAT_WAL 2

/* The start of every SQLite file. Numbers are big-endian. */
struct file_header {
    char magic[16];
    uint8_t page_size[2];
    uint8_t write_format;
    uint8_t unused[41];
    uint32_t user_version;
    uint32_t incremental_vacuum;
    uint32_t application_id;
};

static int explain_errno(const char *path, int error, struct problem *problem)
{
    return problem_set(problem, -error, "cannot open %s: %s", path, strerror(error));
}

static int explain_sqlite(const char *path, sqlite3 *db, struct problem *problem)
{
    if (sqlite3_errcode(db) == SQLITE_CANTOPEN && sqlite3_system_errno(db) == EACCES)
        return explain_errno(path, EACCES, problem);

    bool corrupt = sqlite3_errcode(db) == SQLITE_CORRUPT || sqlite3_errcode(db) == SQLITE_NOTADB;
    return problem_set(problem, corrupt ? -EUCLEAN : -EIO, "cannot use %s: %s", path,
                       sqlite3_errmsg(db));
}

static int check_path(const char *path, int access_mode, struct problem *problem)
{
    struct stat status;

    if (stat(path, &status) < 0)
        return explain_errno(path, errno, problem);
    if (S_ISDIR(status.st_mode))
        return problem_set(problem, -EISDIR, "%s is a folder, not a Warpline database", path);
    if (!S_ISREG(status.st_mode))
        return problem_set(problem, -EINVAL, "%s is not a Warpline database", path);
    if (faccessat(AT_FDCWD, path, access_mode, AT_EACCESS) < 0)
        return explain_errno(path, errno, problem);
    return 0;
}

/* Goes by way of a URI, so that no file name means anything special to SQLite. */
static int open_file(const char *path, int flags, const char *options, sqlite3 **db,
                     struct problem *problem)
{
    sqlite3_str *builder = sqlite3_str_new(NULL);

    sqlite3_str_appendall(builder, path[0] == '/' ? "file://" : "file:./");
    for (const char *next = path; *next; next++)
        sqlite3_str_appendf(builder, *next == '/' ? "/" : "%%%02x", (unsigned char)*next);
    sqlite3_str_appendall(builder, options);

    char *uri = sqlite3_str_finish(builder);
    if (!uri)
        return explain_errno(path, ENOMEM, problem);

    int status = sqlite3_open_v2(uri, db, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
    sqlite3_free(uri);
    if (status != SQLITE_OK)
        return explain_sqlite(path, *db, problem);
    sqlite3_busy_timeout(*db, BUSY_TIMEOUT_MS);
    return 0;
}

/*
 * Any statement would make SQLite recover a stranger's journal, and closing a descriptor of our
 * own would drop this process's locks. So read through SQLite's. Returns whether the file is empty.
 */
static bool read_header(sqlite3 *db, struct file_header *header)
{
    sqlite3_file *file = NULL;
    sqlite3_int64 size = -1;

    *header = (struct file_header){0};
    sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    file->pMethods->xRead(file, header, sizeof(*header), 0);
    file->pMethods->xFileSize(file, &size);
    return size == 0;
}

static int check_version(const char *path, int64_t version, struct problem *problem)
{
    if (version <= warpline_schema.version)
        return 0;
    return problem_set(problem, -EPROTONOSUPPORT,
                       "%s has a newer schema (version %lld) than this Warpline knows (%d)", path,
                       (long long)version, warpline_schema.version);
}

static int check_header(const char *path, const struct file_header *header, struct problem *problem)
{
    if (memcmp(header->magic, "SQLite format 3", sizeof(header->magic)) != 0 ||
        be32toh(header->application_id) != DATABASE_APPLICATION_ID)
        return problem_set(problem, -EINVAL, "%s is not a Warpline database", path);
    return check_version(path, be32toh(header->user_version), problem);
}

/* The WAL may hold a later version than the header does. */
static int check_contents(const char *path, sqlite3 *db, struct problem *problem)
{
    int version = schema_version_of(db);

    if (version < 0 || sqlite3_exec(db, "SELECT 1 FROM sqlite_master", NULL, NULL, NULL))
        return explain_sqlite(path, db, problem);
    return check_version(path, version, problem);
}

static bool lacks_its_wal(sqlite3 *db, const struct file_header *header)
{
    const char *wal = sqlite3_filename_wal(sqlite3_db_filename(db, "main"));

    return header->write_format == FORMAT_WAL && access(wal, F_OK) < 0 && errno == ENOENT;
}

static int open_reader(const char *path, sqlite3 **db, struct problem *problem)
{
    struct file_header header;
    int error = check_path(path, R_OK, problem);

    if (error == 0)
        error = open_file(path, SQLITE_OPEN_READONLY, "", db, problem);
    if (error < 0)
        return error;
    read_header(*db, &header);
    error = check_header(path, &header, problem);
    if (error == 0 && lacks_its_wal(*db, &header)) {
        /* A copy, which nobody writes. SQLite would leave a -wal and a -shm beside it. */
        sqlite3_close(*db);
        *db = NULL;
        error = open_file(path, SQLITE_OPEN_READONLY, "?immutable=1", db, problem);
    }
    return error < 0 ? error : check_contents(path, *db, problem);
}

static int close_on_error(int error, sqlite3 **db)
{
    if (error < 0) {
        sqlite3_close(*db);
        *db = NULL;
    }
    return error;
}

int database_open_reader(const char *path, sqlite3 **db, struct problem *problem)
{
    *db = NULL;
    return close_on_error(open_reader(path, db, problem), db);
}

static int open_writable(const char *path, sqlite3 **db, struct problem *problem)
{
    int error = check_path(path, R_OK | W_OK, problem);

    if (error < 0)
        return error;
    return open_file(path, SQLITE_OPEN_READWRITE, "", db, problem);
}

static int check_as_reader(const char *path, struct problem *problem)
{
    sqlite3 *reader;
    int error = database_open_reader(path, &reader, problem);

    sqlite3_close(reader);
    return error;
}

static int execute(const char *path, sqlite3 *db, const char *script, struct problem *problem)
{
    if (sqlite3_exec(db, script, NULL, NULL, NULL) != SQLITE_OK)
        return explain_sqlite(path, db, problem);
    return 0;
}

/* These settings must precede the first table. The id goes with them, in case of a crash. */
static int create(const char *path, sqlite3 *db, struct problem *problem)
{
    char script[160];

    snprintf(script, sizeof(script),
             "PRAGMA page_size = %zu; BEGIN; PRAGMA auto_vacuum = INCREMENTAL;"
             "PRAGMA application_id = %d; COMMIT",
             DATABASE_PAGE_SIZE, DATABASE_APPLICATION_ID);
    return execute(path, db, script, problem);
}

/* A writer's connection would checkpoint a newer schema's WAL, so a reader looks first. */
static int check_before_writing(const char *path, sqlite3 *db, struct problem *problem)
{
    struct file_header header;

    if (read_header(db, &header))
        return create(path, db, problem);
    if (header.write_format == FORMAT_WAL)
        return check_as_reader(path, problem);

    int error = check_header(path, &header, problem);
    return error < 0 ? error : check_contents(path, db, problem);
}

static int open_writer(const char *path, sqlite3 **db, struct problem *problem)
{
    struct problem cause;
    int persist = 1;
    int error = open_writable(path, db, problem);

    if (error == 0)
        error = check_before_writing(path, *db, problem);
    if (error < 0)
        return error;
    /* A user who may only read cannot make the -wal and -shm files, so they must stay. */
    sqlite3_file_control(*db, "main", SQLITE_FCNTL_PERSIST_WAL, &persist);
    error = schema_migrate(*db, &warpline_schema, &cause);
    if (error < 0)
        return problem_set(problem, error, "cannot use %s: %s", path, cause.message);
    return execute(path, *db, "PRAGMA journal_mode = WAL; SELECT 1 FROM sqlite_master", problem);
}

int database_open_writer(const char *path, sqlite3 **db, struct problem *problem)
{
    *db = NULL;
    return close_on_error(open_writer(path, db, problem), db);
}

int database_make_plain(const char *path, struct problem *problem)
{
    sqlite3 *db = NULL;
    int error = check_as_reader(path, problem);

    if (error == 0)
        error = open_writable(path, &db, problem);
    if (error == 0)
        error = execute(path, db, "PRAGMA journal_mode = DELETE", problem);
    sqlite3_close(db);
    return error;
}
