#include "cli/table.h"

#include <errno.h>
#include <stdlib.h>

#define GAP 2
#define CUT_COLUMN_MIN_WIDTH 16
/* With no width to fit, one long text must not pad every other row to its length. */
#define PADDED_COLUMN_MAX_WIDTH 100

struct column {
    struct text heading;
    size_t width;
    size_t min_width;
    bool has_text;
};

struct table {
    FILE *out;
    size_t width;
    bool laid_out;
    bool as_blocks;
    size_t rows_written;

    struct field *sample[TABLE_SAMPLE_ROWS]; /* each a row, followed by its texts */
    size_t sample_rows;
    size_t sample_bytes;

    size_t column_count;
    struct column columns[];
};

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* a - b, or 0. */
static size_t excess(size_t a, size_t b)
{
    return a - smaller(a, b);
}

struct table *table_new(FILE *out, size_t width, const struct text *headings, size_t columns)
{
    struct table *table = calloc(1, sizeof(*table) + columns * sizeof(struct column));

    if (!table)
        return NULL;
    table->out = out;
    table->width = width;
    table->column_count = columns;
    for (size_t i = 0; i < columns; i++)
        table->columns[i] = (struct column){headings[i], text_width(headings[i]), 0, false};
    return table;
}

static void column_measure(struct column *column, struct field field)
{
    size_t width = text_width(field.text);

    column->width = larger(column->width, width);
    if (field.number)
        column->min_width = larger(column->min_width, width);
    else if (width > 0)
        column->has_text = true;
}

/* The widest column that can still give up room, or NULL. */
static struct column *table_column_to_cut(struct table *table)
{
    struct column *widest = NULL;

    for (size_t i = 0; i < table->column_count; i++) {
        struct column *column = &table->columns[i];

        if (column->width > larger(column->min_width, CUT_COLUMN_MIN_WIDTH) &&
            (!widest || column->width > widest->width))
            widest = column;
    }
    return widest;
}

static bool table_fit(struct table *table)
{
    size_t limit = table->width == WIDTH_UNLIMITED ? PADDED_COLUMN_MAX_WIDTH : table->width;
    size_t total = 0;

    for (size_t i = 0; i < table->column_count; i++) {
        table->columns[i].width = smaller(table->columns[i].width, limit);
        total += table->columns[i].width + (i > 0 ? GAP : 0);
    }
    for (; total > table->width; total--) {
        struct column *column = table_column_to_cut(table);

        if (!column)
            return false;
        column->width--;
    }
    return true;
}

/* A line in the making. Padding waits for something to follow it, so that no line ends in spaces.
 */
struct line {
    size_t used;
    size_t column_start;
};

static void line_put(const struct table *table, struct line *line, size_t width, bool to_right,
                     struct field field, bool last)
{
    size_t start = larger(line->column_start, line->used > 0 ? line->used + GAP : 0);
    size_t room = WIDTH_UNLIMITED;

    if (table->width != WIDTH_UNLIMITED && !field.number)
        room = last && !to_right ? excess(table->width, start) : width;
    if (to_right)
        start = larger(start, excess(line->column_start + width, text_width(field.text)));
    line->column_start += width + GAP;
    if (field.text.size == 0)
        return;
    for (; line->used < start; line->used++)
        putc_unlocked(' ', table->out);
    line->used += text_show(table->out, field.text, room);
}

/* Writes the headings if `fields` is NULL. */
static void table_write_line(const struct table *table, const struct field *fields)
{
    struct line line = {0};

    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        bool numeric = column->min_width > 0 && !column->has_text;

        line_put(table, &line, column->width, numeric,
                 fields ? fields[i] : (struct field){column->heading, false},
                 i + 1 == table->column_count);
    }
    putc_unlocked('\n', table->out);
}

static void table_write_block(const struct table *table, const struct field *fields)
{
    size_t heading_width = 0;

    for (size_t i = 0; i < table->column_count; i++)
        heading_width = larger(heading_width, text_width(table->columns[i].heading));
    heading_width = smaller(heading_width, table->width / 2);

    if (table->rows_written > 0)
        putc_unlocked('\n', table->out);
    for (size_t i = 0; i < table->column_count; i++) {
        struct field heading = {table->columns[i].heading, false};
        struct line line = {0};

        line_put(table, &line, heading_width, false, heading, false);
        line_put(table, &line, 0, false, fields[i], true);
        putc_unlocked('\n', table->out);
    }
}

static void table_write_row(struct table *table, const struct field *fields)
{
    if (table->as_blocks)
        table_write_block(table, fields);
    else
        table_write_line(table, fields);
    table->rows_written++;
}

static int table_hold(struct table *table, const struct field *fields)
{
    size_t size = sizeof(*fields); /* never 0, for malloc */

    for (size_t i = 0; i < table->column_count; i++)
        size += sizeof(*fields) + fields[i].text.size;

    struct field *copy = malloc(size);
    if (!copy)
        return -ENOMEM;

    char *bytes = (char *)(copy + table->column_count);
    for (size_t i = 0; i < table->column_count; i++) {
        copy[i] = (struct field){{bytes, fields[i].text.size}, fields[i].number};
        bytes = mempcpy(bytes, fields[i].text.bytes, fields[i].text.size);
        column_measure(&table->columns[i], fields[i]);
    }
    table->sample[table->sample_rows++] = copy;
    table->sample_bytes += size;
    return 0;
}

int table_add(struct table *table, const struct field *fields)
{
    if (table->sample_rows == TABLE_SAMPLE_ROWS || table->sample_bytes >= TABLE_SAMPLE_BYTES)
        table_flush(table);
    if (!table->laid_out)
        return table_hold(table, fields);
    table_write_row(table, fields);
    return 0;
}

void table_flush(struct table *table)
{
    if (table->laid_out)
        return;
    table->laid_out = true;
    table->as_blocks = !table_fit(table);
    if (!table->as_blocks)
        table_write_line(table, NULL);
    for (size_t i = 0; i < table->sample_rows; i++)
        table_write_row(table, table->sample[i]);
    if (table->sample_rows == 0)
        fputs("(no rows)\n", table->out);
}

void table_free(struct table *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < table->sample_rows; i++)
        free(table->sample[i]);
    free(table);
}
