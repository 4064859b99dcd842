#include "cli/report/resources_print.h"

#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/util.h"

/* As many destinations as fit in 80 columns. Further ones go in another band below. */
#define BAND_COLUMNS 5
#define LABEL_COLUMNS 2

struct measure {
    const char *heading, *column;
    enum cell_type type;
};

struct places {
    const char **names;
    size_t count;
};

static struct cell text_cell(const char *text)
{
    return (struct cell){CELL_TEXT, .text = text_of(text)};
}

static struct cell measure_cell(const struct measure *measure, const struct rows *rows, size_t row)
{
    sqlite3_value *value = rows_value(rows, row, measure->column);

    if (sqlite3_value_type(value) == SQLITE_NULL)
        return (struct cell){.type = CELL_NULL};
    if (measure->type == CELL_SHARE)
        return (struct cell){CELL_SHARE, .real = sqlite3_value_double(value)};
    return (struct cell){measure->type, .integer = sqlite3_value_int64(value)};
}

/* The host, and then the GPUs by number. */
static int place_compare(const void *left, const void *right)
{
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;

    return (strcmp(b, "host") == 0) - (strcmp(a, "host") == 0) ?: strverscmp(a, b);
}

/* The distinct values of a column, in order. Without memory, `names` is NULL. */
static struct places places_of(const struct rows *rows, const char *column)
{
    struct places places = {.names = calloc(rows->count, sizeof(*places.names))};

    if (!places.names)
        return places;
    for (size_t row = 0; row < rows->count; row++)
        places.names[row] = rows_text(rows, row, column);
    qsort(places.names, rows->count, sizeof(*places.names), place_compare);
    for (size_t i = 0; i < rows->count; i++)
        if (i == 0 || strcmp(places.names[i], places.names[places.count - 1]) != 0)
            places.names[places.count++] = places.names[i];
    return places;
}

/* Returns whether any cell has a value. */
static bool fill_line(const struct rows *rows, const char *source, struct places band,
                      const struct measure *measure, struct cell *cells)
{
    bool any = false;

    for (size_t row = 0; row < rows->count; row++) {
        if (strcmp(source, rows_text(rows, row, "source")) != 0)
            continue;
        for (size_t i = 0; i < band.count; i++) {
            if (strcmp(band.names[i], rows_text(rows, row, "destination")) == 0) {
                cells[i] = measure_cell(measure, rows, row);
                any |= cells[i].type != CELL_NULL;
            }
        }
    }
    return any;
}

static int print_source(struct printer *printer, const struct rows *rows, const char *source,
                        struct places band)
{
    static const struct measure measures[] = {
        {"bytes", "bytes", CELL_BYTES},
        {"copies", "copies", CELL_INTEGER},
        {"rate", "bytes_per_s", CELL_RATE},
    };
    int error = 0;

    for (size_t i = 0; error == 0 && i < ARRAY_SIZE(measures); i++) {
        struct cell cells[LABEL_COLUMNS + BAND_COLUMNS] = {text_cell(i == 0 ? source : ""),
                                                           text_cell(measures[i].heading)};

        if (fill_line(rows, source, band, &measures[i], cells + LABEL_COLUMNS))
            error = printer_add(printer, cells);
    }
    return error;
}

static int print_band(const struct rows *rows, struct places sources, struct places band, FILE *out)
{
    struct text headings[LABEL_COLUMNS + BAND_COLUMNS] = {text_of("from"), text_of("to:")};

    for (size_t i = 0; i < band.count; i++)
        headings[LABEL_COLUMNS + i] = text_of(band.names[i]);

    struct printer *printer = printer_new(out, FORMAT_TABLE, headings, LABEL_COLUMNS + band.count);
    int error = printer ? 0 : -ENOMEM;

    for (size_t i = 0; error == 0 && i < sources.count; i++)
        error = print_source(printer, rows, sources.names[i], band);
    return printer_close(printer, error);
}

int resources_print_matrix(const struct rows *rows, FILE *out)
{
    struct places sources = places_of(rows, "source"), targets = places_of(rows, "destination");
    int error = sources.names && targets.names ? 0 : -ENOMEM;

    for (size_t first = 0; error == 0 && first < targets.count; first += BAND_COLUMNS) {
        struct places band = {targets.names + first, MIN(BAND_COLUMNS, targets.count - first)};

        if (first > 0)
            fputc('\n', out);
        error = print_band(rows, sources, band, out);
    }
    free(sources.names);
    free(targets.names);
    return error;
}

/* The same uid may be someone else on another host. The name lasts until the next call. */
static const char *user_name(const struct rows *rows, size_t row)
{
    const char *host = rows_text(rows, row, "host");
    char here[HOST_NAME_MAX + 1] = "";

    if (!host || gethostname(here, sizeof(here) - 1) < 0 || strcmp(host, here) != 0)
        return "";

    const struct passwd *user = getpwuid((uid_t)rows_integer(rows, row, "uid"));
    return user ? user->pw_name : "";
}

int resources_print_users(const struct rows *rows, FILE *out)
{
    static const struct measure measures[] = {
        {"uid", "uid", CELL_INTEGER},
        {"processes", "processes", CELL_INTEGER},
        {"gpus", "gpus", CELL_INTEGER},
        {"busy", "busy_ns", CELL_DURATION},
        {"shared", "shared_ns", CELL_DURATION},
        {"held", "held_ns", CELL_DURATION},
        {"busy_share", "busy_share", CELL_SHARE},
    };
    struct text headings[1 + ARRAY_SIZE(measures)] = {text_of("user")};

    for (size_t i = 0; i < ARRAY_SIZE(measures); i++)
        headings[1 + i] = text_of(measures[i].heading);

    struct printer *printer = printer_new(out, FORMAT_TABLE, headings, ARRAY_SIZE(headings));
    int error = printer ? 0 : -ENOMEM;

    for (size_t row = 0; error == 0 && row < rows->count; row++) {
        struct cell cells[ARRAY_SIZE(headings)] = {text_cell(user_name(rows, row))};

        for (size_t i = 0; i < ARRAY_SIZE(measures); i++)
            cells[1 + i] = measure_cell(&measures[i], rows, row);
        error = printer_add(printer, cells);
    }
    return printer_close(printer, error);
}
