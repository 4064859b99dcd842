#include "cli/web/json.h"

#include <math.h>

#define ELLIPSIS "\xe2\x80\xa6"

static ssize_t write_escaped(void *page, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '<')
            fputs("\\u003c", page);
        else
            putc_unlocked(bytes[i], page);
    }
    return (ssize_t)size;
}

FILE *json_open(FILE *page)
{
    return fopencookie(page, "w", (cookie_io_functions_t){.write = write_escaped});
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static void write_cut(FILE *out, const char *bytes)
{
    char cut[JSON_TEXT_MAX_SIZE + sizeof(ELLIPSIS)];
    size_t size = JSON_TEXT_MAX_SIZE;

    while (size > 0 && continues_character(bytes[size]))
        size--;
    memcpy(cut, bytes, size);
    memcpy(cut + size, ELLIPSIS, sizeof(ELLIPSIS));
    text_write_json(out, (struct text){cut, size + strlen(ELLIPSIS)});
}

void json_write_text(FILE *out, struct text text)
{
    if (!text.bytes)
        fputs("null", out);
    else if (text.size > JSON_TEXT_MAX_SIZE)
        write_cut(out, text.bytes);
    else
        text_write_json(out, text);
}

static void write_value(FILE *out, sqlite3_value *value)
{
    int type = sqlite3_value_type(value);

    if (type == SQLITE_INTEGER) {
        fprintf(out, "%lld", sqlite3_value_int64(value));
    } else if (type == SQLITE_FLOAT && isfinite(sqlite3_value_double(value))) {
        fprintf(out, "%.15g", sqlite3_value_double(value));
    } else {
        const char *bytes = type == SQLITE_TEXT ? (const char *)sqlite3_value_text(value) : NULL;

        json_write_text(out, (struct text){bytes, sqlite3_value_bytes(value)});
    }
}

void json_write_rows(FILE *out, const struct rows *rows)
{
    fputc('[', out);
    for (size_t row = 0; row < rows->count; row++) {
        fputs(row ? ",\n{" : "{", out);
        for (int i = 0; i < rows->column_count; i++) {
            fprintf(out, "%s\"%s\":", i ? "," : "", rows->names[i]);
            write_value(out, rows->values[row * rows->column_count + i]);
        }
        fputc('}', out);
    }
    fputc(']', out);
}
