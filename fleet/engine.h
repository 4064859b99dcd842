/*
 * An embedded DuckDB with no database file, through the C API of version 1.0. It downloads and
 * loads no extension. What does not fit its memory spills to a folder under $TMPDIR, which it
 * removes.
 */
#pragma once

#include <duckdb.h>

#include "common/problem.h"

struct engine_limits {
    size_t memory_bytes; /* 0 for most of the machine's */
    unsigned threads;    /* 0 for one a core */
};

struct engine;

/* $TMPDIR, or else /tmp. */
const char *engine_scratch_folder(void);

int engine_open(struct engine **engine, struct engine_limits limits, struct problem *problem);

/* Accepts NULL. */
void engine_close(struct engine *engine);

/* For the parts of DuckDB's API that are not wrapped here. */
duckdb_connection engine_connection(const struct engine *engine);

/* Runs statements. On success the caller destroys `result`, the last one's, unless it gave NULL. */
int engine_query(struct engine *engine, const char *sql, duckdb_result *result,
                 struct problem *problem);

/* Runs statements made as by sqlite3_mprintf, where %Q quotes a literal and "%w" a name. */
int engine_run(struct engine *engine, struct problem *problem, const char *format, ...);

/* The text as an SQL literal, for sqlite3_free. NULL without memory. */
char *engine_quote(const char *text);
