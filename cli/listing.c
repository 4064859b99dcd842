#include "cli/listing.h"

#include <errno.h>
#include <stdlib.h>

#include "common/util.h"

/* The first that fits a name applies. */
static const struct unit {
    const char *suffix;
    const char *unsaid; /* the part of the suffix that a heading leaves out */
    enum cell_type integer_type, real_type;
} units[] = {
    {"_at_ns", "_ns", CELL_MOMENT, CELL_ROUNDED},
    {"_ns", "_ns", CELL_DURATION, CELL_ROUNDED},
    {"bytes_per_s", "", CELL_RATE, CELL_ROUNDED},
    {"bytes", "", CELL_BYTES, CELL_ROUNDED},
    {"address", "", CELL_ADDRESS, CELL_ROUNDED},
    {"_of_span", "_of_span", CELL_INTEGER, CELL_SHARE},
    {"share", "", CELL_INTEGER, CELL_SHARE},
    {"", "", CELL_INTEGER, CELL_ROUNDED},
};

static const struct unit no_unit = {"", "", CELL_INTEGER, CELL_REAL};

struct listing {
    struct printer *printer;
    struct cell *cells;
    int column_count;
    struct column {
        const struct unit *unit;
        char *hex; /* of the last blob */
    } columns[];
};

static const struct unit *unit_of(const char *name)
{
    const struct unit *unit = units;
    size_t length = strlen(name);

    while (length < strlen(unit->suffix) ||
           strcmp(name + length - strlen(unit->suffix), unit->suffix) != 0)
        unit++;
    return unit;
}

struct listing *listing_new(FILE *out, enum format format, bool with_units, char *const *names,
                            int column_count)
{
    struct listing *listing = calloc(1, sizeof(*listing) + column_count * sizeof(struct column));
    struct text *headings = calloc(column_count, sizeof(*headings));

    if (listing && headings && (listing->cells = calloc(column_count, sizeof(struct cell)))) {
        listing->column_count = column_count;
        for (int i = 0; i < column_count; i++) {
            const struct unit *unit =
                with_units && format == FORMAT_TABLE ? unit_of(names[i]) : &no_unit;

            listing->columns[i].unit = unit;
            headings[i] = (struct text){names[i], strlen(names[i]) - strlen(unit->unsaid)};
        }
        listing->printer = printer_new(out, format, headings, column_count);
    }
    free(headings);
    if (listing && listing->printer)
        return listing;
    listing_close(listing, -ENOMEM);
    return NULL;
}

static struct text column_hex(struct column *column, sqlite3_value *value)
{
    const unsigned char *bytes = sqlite3_value_blob(value);
    size_t size = sqlite3_value_bytes(value);

    free(column->hex);
    column->hex = malloc(2 * size + 1);
    for (size_t at = 0; column->hex && at < size; at++)
        snprintf(column->hex + 2 * at, sizeof("00"), "%02x", bytes[at]);
    return (struct text){column->hex, 2 * size};
}

/* Without memory, a text cell has no bytes. */
static struct cell column_cell(struct column *column, sqlite3_value *value)
{
    switch (sqlite3_value_type(value)) {
    case SQLITE_INTEGER:
        return (struct cell){column->unit->integer_type, .integer = sqlite3_value_int64(value)};
    case SQLITE_FLOAT:
        return (struct cell){column->unit->real_type, .real = sqlite3_value_double(value)};
    case SQLITE_TEXT: {
        const char *bytes = (const char *)sqlite3_value_text(value);

        return (struct cell){CELL_TEXT, .text = {bytes, sqlite3_value_bytes(value)}};
    }
    case SQLITE_BLOB:
        return (struct cell){CELL_TEXT, .text = column_hex(column, value)};
    default:
        return (struct cell){.type = CELL_NULL};
    }
}

int listing_add(struct listing *listing, sqlite3_value *const *values)
{
    for (int i = 0; i < listing->column_count; i++) {
        listing->cells[i] = column_cell(&listing->columns[i], values[i]);
        if (listing->cells[i].type == CELL_TEXT && !listing->cells[i].text.bytes)
            return -ENOMEM;
    }
    return printer_add(listing->printer, listing->cells);
}

int listing_add_cells(struct listing *listing, const struct cell *cells)
{
    for (int i = 0; i < listing->column_count; i++) {
        listing->cells[i] = cells[i];
        if (cells[i].type == CELL_INTEGER)
            listing->cells[i].type = listing->columns[i].unit->integer_type;
        else if (cells[i].type == CELL_REAL)
            listing->cells[i].type = listing->columns[i].unit->real_type;
    }
    return printer_add(listing->printer, listing->cells);
}

int listing_close(struct listing *listing, int error)
{
    if (!listing)
        return error;
    error = printer_close(listing->printer, error);
    for (int i = 0; i < listing->column_count; i++)
        free(listing->columns[i].hex);
    free(listing->cells);
    free(listing);
    return error;
}
