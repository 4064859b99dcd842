/*
 * Every option of every command, in one table, so that a name means the same everywhere. Adding one
 * takes a bit and a field here, and a row in options.c.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "cli/printer.h"
#include "common/problem.h"

#define DBS_MAX 4096

enum {
    OPTION_OUTPUT = 1 << 0,
    OPTION_LEVEL = 1 << 1,
    OPTION_LINGER = 1 << 2,
    OPTION_SOCKET = 1 << 3,
    OPTION_DB = 1 << 4,
    OPTION_FORMAT = 1 << 5,
    OPTION_PID = 1 << 6,
    OPTION_JOB = 1 << 7,
    OPTION_FOR = 1 << 8,
    OPTION_GPU = 1 << 9,
    OPTION_SINCE = 1 << 10,
    OPTION_UNTIL = 1 << 11,
    OPTION_BY = 1 << 12,
    OPTION_LIMIT = 1 << 13,
    OPTION_SHOW_SQL = 1 << 14,
    OPTION_FAIL_OVER = 1 << 15,
    OPTION_INTERVAL = 1 << 16,
    OPTION_ONCE = 1 << 17,
    OPTION_EXPORT = 1 << 18, /* an export's own --format and -o */
    OPTION_DBS = 1 << 19,    /* --db, any number of times */
    OPTION_TO = 1 << 20,
    OPTION_DETAIL = 1 << 21,
    OPTION_FROM = 1 << 22,
    OPTION_ENGINE = 1 << 23,
    OPTION_FILTERS = OPTION_JOB | OPTION_PID | OPTION_GPU | OPTION_SINCE | OPTION_UNTIL,
};

/* Each field holds what was given, or else its default. */
struct options {
    const char *output;
    const char *level; /* a level's own name, or NULL */
    int64_t linger_ns;
    const char *socket;
    const char *db;
    const char *dbs[DBS_MAX]; /* each that was given, for OPTION_DBS; `db` is the last */
    size_t db_count;
    enum format format;
    uint32_t pid;    /* or 0 */
    const char *job; /* or NULL */
    int64_t for_ns;  /* or 0 */
    bool one_gpu;    /* whether `gpu` was given */
    uint32_t gpu;
    int64_t since_ns, until_ns; /* since the epoch, or 0 */
    const char *by;             /* or NULL */
    int64_t limit;              /* or -1 for all */
    bool show_sql;
    bool fails_over;  /* whether `fail_over` was given */
    double fail_over; /* 1 is 100% */
    int64_t interval_ns;
    bool once;
    const char *export_format, *export_output; /* or NULL */
    const char *folder;                        /* of --to or --from, or NULL */
    const char *detail;                        /* or NULL */
    const char *engine;
    bool help;
    char **operands; /* ends with NULL */
};

/*
 * Reads argv[1] onwards, taking the options in `accepted` and --help, and gathers the operands
 * within argv. Options may follow operands unless `stop_at_operand` is set.
 */
int options_parse(struct options *options, unsigned accepted, bool stop_at_operand, int argc,
                  char **argv, struct problem *problem);

/* One line of help for each option in `accepted`. */
void options_describe(FILE *out, unsigned accepted);
