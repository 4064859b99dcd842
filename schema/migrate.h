/*
 * Brings a database to the current schema.
 *
 * Migration n is a script that turns version n - 1 of the tables into version n. The views hold no
 * data, so no migration touches them: they are dropped before and made anew after. All of it is one
 * transaction, so a failure or a crash leaves the file as it was.
 */
#pragma once

#include <sqlite3.h>

#include "common/problem.h"

struct schema {
    const char *const *migrations;
    int version; /* how many migrations there are */
    const char *views;
};

extern const struct schema warpline_schema;

/* The database's user_version, or -EIO. */
int schema_version_of(sqlite3 *db);

/* Returns 0 or -errno. A database that is already current is not written to. */
int schema_migrate(sqlite3 *db, const struct schema *schema, struct problem *problem);
