/*
 * Holds one table's new rows until the commit, then inserts them in order of time.
 *
 * Rows come from many processes, each in its own order. Sorted, they land at the right edge of the
 * table's B-tree and fill its pages. SQLite reads them through a virtual table, in one INSERT.
 *
 * A row is an array of integers in the table's column order, with start_ns first. A negative value
 * in a column that allows NULL is stored as NULL.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "collectord/sql.h"
#include "collectord/wal.h"

#define STAGE_NULL (-1)

struct stage;

/* NULL on failure. `sql` owns the stage, and frees it. */
struct stage *stage_new(struct sql *sql, const char *table);

/* A row for the caller to fill. Without memory it returns NULL, and the transaction fails. */
int64_t *stage_push(struct stage *stage);

/* The memory that the waiting rows take. */
size_t stage_size(const struct stage *stage);

/*
 * Inserts the rows for as long as `wal`, if given, has room. The stage is then empty, even if the
 * transaction has failed.
 */
void stage_flush(struct stage *stage, struct wal *wal);

/* Straight after a flush, gives each row that it left out, then NULL. */
const int64_t *stage_take_unwritten(struct stage *stage);
