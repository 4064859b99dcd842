#include "cli/printer.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/ioctl.h>

#include "cli/moment.h"
#include "cli/table.h"
#include "common/units.h"

#define DEFAULT_TERMINAL_WIDTH 80

typedef char number_text[NUMBER_TEXT_SIZE];

struct printer {
    FILE *out;
    enum format format;
    size_t columns;
    size_t rows;
    struct text *names;
    struct field *fields; /* the row being printed */
    number_text *numbers; /* what its numeric fields point to */
    struct table *table;
};

bool format_parse(const char *name, enum format *format)
{
    static const char *const names[] = {
        [FORMAT_TABLE] = "table",
        [FORMAT_CSV] = "csv",
        [FORMAT_JSON] = "json",
    };

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        if (strcasecmp(name, names[i]) == 0) {
            *format = (enum format)i;
            return true;
        }
    }
    return false;
}

static size_t stream_width(FILE *out)
{
    struct winsize size;

    if (ioctl(fileno(out), TIOCGWINSZ, &size) < 0)
        return WIDTH_UNLIMITED;
    return size.ws_col > 0 ? size.ws_col : DEFAULT_TERMINAL_WIDTH;
}

static void printer_free(struct printer *printer)
{
    if (!printer)
        return;
    table_free(printer->table);
    free(printer->numbers);
    free(printer->fields);
    free(printer->names);
    free(printer);
}

struct printer *printer_new(FILE *out, enum format format, const struct text *names, size_t columns)
{
    struct printer *printer = malloc(sizeof(*printer));

    if (!printer)
        return NULL;
    *printer = (struct printer){
        .out = out,
        .format = format,
        .columns = columns,
        .names = calloc(columns, sizeof(struct text)),
        .fields = calloc(columns, sizeof(struct field)),
        .numbers = calloc(columns, sizeof(number_text)),
        .table = format == FORMAT_TABLE ? table_new(out, stream_width(out), names, columns) : NULL,
    };
    if (!printer->names || !printer->fields || !printer->numbers ||
        (format == FORMAT_TABLE && !printer->table)) {
        printer_free(printer);
        return NULL;
    }
    memcpy(printer->names, names, columns * sizeof(*names));
    return printer;
}

/* The fewest digits that read back as the same number, in a form that JSON accepts. */
static void real_format(number_text text, double real)
{
    if (isinf(real)) {
        snprintf(text, NUMBER_TEXT_SIZE, "%s9e999", real < 0 ? "-" : "");
        return;
    }
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, NUMBER_TEXT_SIZE, "%.*g", digits, real);
        if (strtod(text, NULL) == real)
            break;
    }
    if (!strpbrk(text, ".e"))
        memcpy(text + strlen(text), ".0", sizeof(".0"));
}

static void exact_format(number_text text, struct cell cell)
{
    if (cell.type == CELL_REAL || cell.type == CELL_ROUNDED || cell.type == CELL_SHARE)
        real_format(text, cell.real);
    else
        snprintf(text, NUMBER_TEXT_SIZE, "%" PRId64, cell.integer);
}

static void readable_format(number_text text, struct cell cell)
{
    switch (cell.type) {
    case CELL_DURATION:
        duration_format(text, cell.integer);
        break;
    case CELL_BYTES:
        bytes_format(text, cell.integer);
        break;
    case CELL_RATE:
        bytes_format(text, cell.integer);
        memcpy(strchr(text, '\0'), "/s", sizeof("/s"));
        break;
    case CELL_MOMENT:
        moment_format(text, cell.integer);
        break;
    case CELL_ADDRESS:
        snprintf(text, NUMBER_TEXT_SIZE, "0x%" PRIx64, cell.integer);
        break;
    case CELL_ROUNDED:
        snprintf(text, NUMBER_TEXT_SIZE, "%.2f", cell.real);
        break;
    case CELL_SHARE:
        snprintf(text, NUMBER_TEXT_SIZE, "%.1f%%", 100 * cell.real);
        break;
    default:
        exact_format(text, cell);
    }
}

/* Outside a table, NULL counts as a number: both are written as they are, with no quotes. */
static struct field field_of(struct cell cell, enum format format, number_text number)
{
    if (cell.type == CELL_TEXT)
        return (struct field){cell.text, false};
    if (cell.type == CELL_NULL)
        return (struct field){text_of(format == FORMAT_JSON ? "null" : ""), format != FORMAT_TABLE};
    (format == FORMAT_TABLE ? readable_format : exact_format)(number, cell);
    return (struct field){text_of(number), true};
}

static void field_write(FILE *out, struct field field, void (*write_text)(FILE *, struct text))
{
    if (field.number)
        fwrite(field.text.bytes, 1, field.text.size, out);
    else
        write_text(out, field.text);
}

/* Writes the names if `fields` is NULL. */
static void write_csv_line(const struct printer *printer, const struct field *fields)
{
    for (size_t i = 0; i < printer->columns; i++) {
        struct field name = {printer->names[i], false};

        field_write(printer->out, fields ? fields[i] : name, text_write_csv);
        fputc(i + 1 < printer->columns ? ',' : '\n', printer->out);
    }
}

static void write_json_object(const struct printer *printer)
{
    fputs(printer->rows == 0 ? "[\n{" : ",\n{", printer->out);
    for (size_t i = 0; i < printer->columns; i++) {
        text_write_json(printer->out, printer->names[i]);
        fputc(':', printer->out);
        field_write(printer->out, printer->fields[i], text_write_json);
        fputc(i + 1 < printer->columns ? ',' : '}', printer->out);
    }
}

static int stream_error(FILE *out)
{
    if (!ferror(out))
        return 0;
    return errno > 0 ? -errno : -EIO;
}

int printer_add(struct printer *printer, const struct cell *cells)
{
    for (size_t i = 0; i < printer->columns; i++)
        printer->fields[i] = field_of(cells[i], printer->format, printer->numbers[i]);

    switch (printer->format) {
    case FORMAT_TABLE:
        if (table_add(printer->table, printer->fields) < 0)
            return -ENOMEM;
        break;
    case FORMAT_CSV:
        if (printer->rows == 0)
            write_csv_line(printer, NULL);
        write_csv_line(printer, printer->fields);
        break;
    case FORMAT_JSON:
        write_json_object(printer);
        break;
    }
    printer->rows++;
    return stream_error(printer->out);
}

static int printer_finish(struct printer *printer)
{
    switch (printer->format) {
    case FORMAT_TABLE:
        table_flush(printer->table);
        break;
    case FORMAT_CSV:
        if (printer->rows == 0)
            write_csv_line(printer, NULL);
        break;
    case FORMAT_JSON:
        fputs(printer->rows == 0 ? "[]\n" : "\n]\n", printer->out);
        break;
    }
    fflush(printer->out);
    return stream_error(printer->out);
}

int printer_close(struct printer *printer, int error)
{
    if (error == 0)
        error = printer_finish(printer);
    printer_free(printer);
    return error;
}
