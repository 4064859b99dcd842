/*
 * Makes Parquet files with DuckDB, which pulls rows from a scan as it writes, in bounded memory.
 *
 * Files are descriptors. Those made here lie under $TMPDIR and have no name, so a kill leaves
 * nothing behind, and no read transaction ever waits for shared storage. DuckDB starts on first
 * use.
 */
#pragma once

#include "fleet/engine.h"
#include "fleet/ship_scan.h"

/* Zeroed at first. It must not move. */
struct parquet {
    struct engine *engine;
    struct scan *scan; /* what DuckDB is reading */
    bool scan_ended;
};

void parquet_close(struct parquet *parquet);

/* Writes the rest of a scan. Returns the file's descriptor or -errno. */
int parquet_write(struct parquet *parquet, struct scan *scan, const char *host,
                  struct problem *problem);

/* Takes the rest of a scan of `processes` as those that the node still has, for the next merge. */
int parquet_note_processes(struct parquet *parquet, struct scan *scan, struct problem *problem);

/*
 * Merges two files by the table's upkeep. Returns a third one's descriptor or -errno, which is
 * -EBADMSG if DuckDB could not do it.
 */
int parquet_merge(struct parquet *parquet, const struct fleet_table *table, int new_fd, int old_fd,
                  struct problem *problem);
