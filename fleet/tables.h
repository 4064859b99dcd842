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

/* How ship brings a file up to date. The conditions are over a new row n and an old row o. */
struct fleet_upkeep {
    const char *version;  /* a value that changes when a row does, or NULL if none does */
    const char *replaces; /* n stands for o; a row that nothing stands for is kept */
    const char *behind;   /* but o says more, so n gives way; or NULL */
    const char *lapses;   /* o goes if the node still has its process; or NULL */
};

struct fleet_table {
    const char *name;
    const struct fleet_column *columns;
    enum fleet_dating dating;
    const char *time_column; /* for DATED_BY_TIME */
    bool detail;             /* shipped only on request */
    const char *from;        /* in SQL, if it is not the view of its name */
    struct fleet_upkeep upkeep;
};

/* `shipments` is last: its one row for each host says how far the others have been shipped. */
extern const struct fleet_table fleet_tables[];
extern const size_t fleet_table_count;

/* The name of the type in both DuckDB and Trino. */
const char *fleet_type_name(enum fleet_type type);

/* In any letter case. NULL if there is none. */
const struct fleet_table *fleet_table_find(const char *name);
