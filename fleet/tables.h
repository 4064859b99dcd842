/*
 * The tables of a fleet's folder: the one list of their columns, for those who write and read it.
 *
 * A file is DIR/TABLE/date=YYYY-MM-DD/host=NAME/FILE.parquet, with NAME percent-encoded as Hive
 * does it. Besides the columns listed here, each file holds `host`, unencoded.
 *
 * A table has the columns of the public view of its name. Since process_id and gpu mean something
 * only in one database, a row also has its process's labels and process_key, which is unique in the
 * fleet, and its GPU's UUID and name.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum fleet_type {
    FLEET_INTEGER,
    FLEET_TEXT,
};

struct fleet_column {
    const char *name; /* NULL ends a list */
    enum fleet_type type;
    const char *source; /* in SQL over the process p and the GPU g; NULL for the view's column */
};

/* What decides a row's date. */
enum fleet_dating {
    DATED_BY_TIME,    /* its `time_column` */
    DATED_BY_PROCESS, /* the start of its process, however long ago */
    DATED_NEVER,      /* it is under 1970-01-01 */
};

struct fleet_table {
    const char *name;
    const struct fleet_column *columns;
    enum fleet_dating dating;
    const char *time_column; /* for DATED_BY_TIME */
    bool detail;             /* shipped only on request */
};

extern const struct fleet_table fleet_tables[];
extern const size_t fleet_table_count;

/* The name of the type in both DuckDB and Trino. */
const char *fleet_type_name(enum fleet_type type);
