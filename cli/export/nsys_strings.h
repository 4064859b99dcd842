/*
 * The table StringIds of a file being written, which holds each text once. Its index is a
 * temporary table, behind a cache of bounded size, so any number of texts takes the same memory.
 */
#pragma once

#include <sqlite3.h>

#include "cli/text.h"

struct nsys_strings;

/* NULL if it cannot be made. */
struct nsys_strings *nsys_strings_new(sqlite3 *db);

/* The text's id, from 1. It is 0 after a failure, which the connection describes. */
int64_t nsys_strings_id(struct nsys_strings *strings, struct text text);

void nsys_strings_free(struct nsys_strings *strings);
