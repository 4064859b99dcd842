#include "cli/rows.h"

#include <errno.h>
#include <stdlib.h>

#include "cli/listing.h"

#define FIRST_CAPACITY 16

int rows_name_columns(struct rows *rows, sqlite3_stmt *statement)
{
    int count = sqlite3_column_count(statement);

    rows->names = calloc(count, sizeof(*rows->names));
    if (!rows->names)
        return -ENOMEM;
    rows->column_count = count;
    for (int i = 0; i < count; i++) {
        const char *name = sqlite3_column_name(statement, i);

        if (!name || !(rows->names[i] = strdup(name)))
            return -ENOMEM;
    }
    return 0;
}

int rows_add(struct rows *rows, sqlite3_stmt *row)
{
    int error = 0;

    if (rows->count == rows->capacity) {
        size_t capacity = rows->capacity ? 2 * rows->capacity : FIRST_CAPACITY;
        void *values = reallocarray(rows->values, capacity * rows->column_count, sizeof(void *));

        if (!values)
            return -ENOMEM;
        rows->values = values;
        rows->capacity = capacity;
    }

    sqlite3_value **values = rows->values + rows->count++ * rows->column_count;
    for (int i = 0; i < rows->column_count; i++)
        if (!(values[i] = sqlite3_value_dup(sqlite3_column_value(row, i))))
            error = -ENOMEM;
    return error;
}

sqlite3_value *rows_value(const struct rows *rows, size_t row, const char *column)
{
    for (int i = 0; i < rows->column_count; i++)
        if (strcmp(rows->names[i], column) == 0)
            return rows->values[row * rows->column_count + i];
    abort();
}

int rows_print(const struct rows *rows, FILE *out, enum format format)
{
    return rows_print_through(rows, NULL, out, format);
}

int rows_print_through(const struct rows *rows, const char *last, FILE *out, enum format format)
{
    int count = rows->column_count;

    while (last && count > 1 && strcmp(rows->names[count - 1], last) != 0)
        count--;

    struct listing *listing = listing_new(out, format, true, rows->names, count);
    int error = listing ? 0 : -ENOMEM;

    for (size_t row = 0; error == 0 && row < rows->count; row++)
        error = listing_add(listing, rows->values + row * rows->column_count);
    return listing_close(listing, error);
}

void rows_release(struct rows *rows)
{
    for (size_t i = 0; i < rows->count * rows->column_count; i++)
        sqlite3_value_free(rows->values[i]);
    for (int i = 0; i < rows->column_count; i++)
        free(rows->names[i]);
    free(rows->values);
    free(rows->names);
    *rows = (struct rows){0};
}
