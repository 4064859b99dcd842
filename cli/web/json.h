/* JSON that is safe inside a <script> element, and whose strings are bounded. */
#pragma once

#include "cli/rows.h"
#include "cli/text.h"

/* A longer text is cut, and ends with an ellipsis. */
#define JSON_TEXT_MAX_SIZE 1000

/*
 * A stream that passes JSON on to `page` with each '<' as an escape, so that no string can end the
 * element or open a comment in it. Closing it leaves `page` open. NULL without memory.
 */
FILE *json_open(FILE *page);

/* One string, or null if it has no bytes. */
void json_write_text(FILE *out, struct text text);

/* A list with an object for each row. */
void json_write_rows(FILE *out, const struct rows *rows);
