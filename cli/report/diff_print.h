/* The rows of a diff. A table has the few columns that fit a terminal; CSV and JSON have all. */
#pragma once

#include "cli/printer.h"
#include "cli/report/diff_stats.h"

extern const char *const verdict_words[VERDICT_COUNT];

/* To standard output. Returns 0 or -errno. */
int comparisons_print(const struct comparison *kernels, size_t count, enum format format);
