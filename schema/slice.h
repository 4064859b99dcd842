/*
 * Copies part of a database, live or not, into a new one.
 *
 * slice_read hands out rows a piece at a time, and a slice_file takes them, in the same process or
 * across a socket. The file starts empty and is given only the chosen rows and what they refer to,
 * so nothing else can be in it, not even in a free page. A process's token is not given either.
 *
 * Each piece is read in a short transaction of its own, which has ended by the time the piece is
 * handed out, and a row comes after those that it refers to. Memory does not grow with the number
 * of rows.
 */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

#include "common/problem.h"

#define SLICE_ANY (-1)
#define SLICE_MAX_PROCESSES 100000

/* A row is chosen if it meets all of these. Start from SLICE_EVERYTHING. */
struct slice_filter {
    int64_t uid;                /* or SLICE_ANY */
    const char *container;      /* of that uid; empty for the host */
    const char *job;            /* or NULL */
    int64_t pid, gpu;           /* or SLICE_ANY */
    int64_t since_ns, until_ns; /* the row overlaps this window */
};

#define SLICE_EVERYTHING \
    ((struct slice_filter){SLICE_ANY, "", NULL, SLICE_ANY, SLICE_ANY, 0, INT64_MAX})

/* Whole rows of one private table, value after value. */
struct slice_piece {
    const char *table;
    size_t values;
    const uint8_t *types;   /* SQLITE_INTEGER and so on */
    const int64_t *numbers; /* an integer, the bits of a real, or the size of a text or blob */
    size_t size;
    const uint8_t *bytes; /* the texts and blobs, end to end */
};

/* Returns 0, or -errno to end the reading. A piece with no values says that it goes on. */
typedef int slice_sink(void *context, const struct slice_piece *piece, struct problem *problem);

/* Returns 0, -ESRCH if no process matches, or another -errno. Use a connection for one slice. */
int slice_read(sqlite3 *db, const struct slice_filter *filter, slice_sink *sink, void *context,
               struct problem *problem);

struct slice_file;

/* Makes a database of an empty file, at an absolute path, that nothing else uses. */
int slice_file_open(const char *path, struct slice_file **result, struct problem *problem);

/* A slice_sink whose context is the file. It checks the piece. */
slice_sink slice_file_add;

struct slice_totals {
    int64_t processes, records;
};

/* Brings the counts and the coverage in line with the rows, and writes all to the disk. */
int slice_file_finish(struct slice_file *file, struct slice_totals *totals,
                      struct problem *problem);

/* A file that was not finished is of no use. */
void slice_file_close(struct slice_file *file);
