/*
 * Opens Warpline's SQLite files.
 *
 * A file is Warpline's if it has this application_id, and its user_version is the number of
 * migrations that it has been through. Both are checked before anything is written, so a wrong
 * path harms nothing. Every function returns 0 or -errno, with one line in `problem`.
 * -EUCLEAN means that the file is Warpline's, and corrupt. A connection has no lock of its own,
 * so one thread at a time may use it.
 */
#pragma once

#include <sqlite3.h>

#include "common/problem.h"

#define DEFAULT_DB_PATH "/var/lib/warpline/trace.db"
#define DATABASE_APPLICATION_ID 0x574c494e /* "WLIN" */
#define DATABASE_MODE 0640
#define DATABASE_PAGE_SIZE (16 * KIB)

/* Opens a database read-only. It changes and creates no file. Close it with sqlite3_close. */
int database_open_reader(const char *path, sqlite3 **db, struct problem *problem);

/*
 * Opens a database for its one writer, in WAL mode, and brings it to the current schema.
 * The file must exist; an empty one becomes a new database.
 */
int database_open_writer(const char *path, sqlite3 **db, struct problem *problem);

/* Folds the WAL of a stopped collectord into its database, so that one plain file remains. */
int database_make_plain(const char *path, struct problem *problem);
