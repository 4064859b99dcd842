/*
 * Prints rows of SQLite's values.
 *
 * With units, a table reads them from the end of a column's name: `_at_ns` is a moment, `_ns` a
 * duration, `bytes` a size, `bytes_per_s` a rate, `share` or `_of_span` a fraction and `address`
 * hexadecimal. Other reals get two decimals. CSV and JSON always keep the names and exact numbers.
 */
#pragma once

#include <sqlite3.h>

#include "cli/printer.h"

struct listing;

/* The names must outlive the listing. NULL without memory. */
struct listing *listing_new(FILE *out, enum format format, bool with_units, char *const *names,
                            int column_count);

/* Takes one value a column. Returns 0 or -errno. */
int listing_add(struct listing *listing, sqlite3_value *const *values);

/* The same for plain integers, reals, texts and NULLs that do not come from SQLite. */
int listing_add_cells(struct listing *listing, const struct cell *cells);

/* As printer_close. */
int listing_close(struct listing *listing, int error);
