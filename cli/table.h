/*
 * Lays out rows of text in aligned columns, in bounded memory: the first rows are held to size the
 * columns, and the rest stream.
 *
 * To fit a width, the widest text columns are cut. Numbers never are. If that is not enough, each
 * row becomes a block with one line a column.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "cli/text.h"
#include "common/util.h"

#define TABLE_SAMPLE_ROWS 1000
#define TABLE_SAMPLE_BYTES MIB

struct table;

struct field {
    struct text text;
    bool number;
};

/* `width` may be WIDTH_UNLIMITED. The headings must outlive the table. NULL without memory. */
struct table *table_new(FILE *out, size_t width, const struct text *headings, size_t columns);

/* Takes one field a column. Returns 0 or -ENOMEM. */
int table_add(struct table *table, const struct field *fields);

/* Writes whatever is still held. */
void table_flush(struct table *table);

void table_free(struct table *table);
