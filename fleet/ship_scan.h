/*
 * Reads one host's rows of a table from a node's database, in order of time.
 *
 * A scan starts a new read transaction every few thousand rows, so that it never holds collectord
 * back. It does so only between two times, so it meets each row once even while rows arrive.
 */
#pragma once

#include <sqlite3.h>

#include "common/problem.h"
#include "fleet/tables.h"

/* A result has a row's time, version and owner, and then the table's columns. */
#define SCAN_FIRST_COLUMN 3

struct scan_source {
    sqlite3 *db;
    const char *host;
    int64_t until_ns; /* for `shipments` */
};

struct scan {
    const struct fleet_table *table;
    sqlite3_stmt *query;
    int64_t time_ns; /* of the current row */
    int64_t rows, rows_in_transaction;
    uint64_t digest; /* of the rows so far, whether or not the scan has their columns */
};

/* Adds the SQL function that scans need. */
int scan_prepare_database(sqlite3 *db, struct problem *problem);

/* Without `columns` it is quicker, and gives only times and the digest. */
int scan_open(struct scan *scan, const struct scan_source *source, const struct fleet_table *table,
              bool columns, struct problem *problem);

/* Accepts a zeroed scan. */
void scan_close(struct scan *scan);

/* Starts over, on the rows from `first_ns` to `last_ns`. It ends any transaction. */
void scan_seek(struct scan *scan, int64_t first_ns, int64_t last_ns);

/* Returns 1 with a row in `query`, 0 once at the end, or -errno. */
int scan_next(struct scan *scan, struct problem *problem);

/* Says why the last call on a node's database failed. Returns -EIO. */
int scan_explain(sqlite3 *db, struct problem *problem);
