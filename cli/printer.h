/*
 * Streams rows of typed cells as a table, CSV or JSON. Every command prints its rows through it.
 *
 * A table is for people: it fits the terminal, and gives durations and sizes with units. CSV and
 * JSON are for programs: nothing is cut, and every number is exact.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "cli/text.h"

enum format {
    FORMAT_TABLE,
    FORMAT_CSV,
    FORMAT_JSON,
};

enum cell_type {
    CELL_NULL,
    CELL_INTEGER,
    CELL_DURATION, /* an integer of nanoseconds */
    CELL_BYTES,    /* an integer of bytes */
    CELL_RATE,     /* an integer of bytes a second */
    CELL_MOMENT,   /* an integer of nanoseconds since the epoch */
    CELL_ADDRESS,  /* an integer */
    CELL_REAL,
    CELL_ROUNDED, /* a real, of which people need two decimals */
    CELL_SHARE,   /* a real, where 1 is 100% */
    CELL_TEXT,
};

struct cell {
    enum cell_type type;
    union {
        int64_t integer;
        double real;
        struct text text;
    };
};

struct printer;

/* Reads a format's name in any letter case. */
bool format_parse(const char *name, enum format *format);

/* The names must outlive the printer, but their array need not. NULL without memory. */
struct printer *printer_new(FILE *out, enum format format, const struct text *names,
                            size_t columns);

/* Takes one cell a column. Returns 0, or -errno once memory or the stream has failed. */
int printer_add(struct printer *printer, const struct cell *cells);

/*
 * Frees the printer, which may be NULL after an error. If `error` is 0 it first ends the output and
 * flushes it; otherwise JSON is left open, so that it does not look whole. Returns the first error.
 */
int printer_close(struct printer *printer, int error);
