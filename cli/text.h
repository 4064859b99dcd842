/*
 * Writes untrusted bytes so that they stay text: in a terminal, a spreadsheet, JSON and a shell.
 * Text is taken as UTF-8, and may be invalid or hold NULs.
 */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define WIDTH_UNLIMITED SIZE_MAX

struct text {
    const char *bytes;
    size_t size;
};

static inline struct text text_of(const char *string)
{
    return (struct text){string, strlen(string)};
}

/* The terminal columns that text_show needs for all of the text. */
size_t text_width(struct text text);

/*
 * Shows control characters and invalid bytes as escapes such as \n and \x1b, and ends with "..."
 * what is wider than `max_width`. Returns the columns used.
 */
size_t text_show(FILE *out, struct text text, size_t max_width);

/* One CSV field. What a spreadsheet would take for a formula gets a leading apostrophe. */
void text_write_csv(FILE *out, struct text text);

/* One JSON string. An invalid byte becomes U+FFFD. */
void text_write_json(FILE *out, struct text text);

/* One word of a POSIX shell. */
void text_write_shell(FILE *out, const char *string);
