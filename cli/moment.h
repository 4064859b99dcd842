/* Points in time as people type and read them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/units.h"

/*
 * Gives nanoseconds since the Unix epoch, above 0. It reads:
 *   "now", and a time before it such as "10m" or "2h ago"
 *   ISO 8601, such as "2026-03-01" or "2026-03-01T14:30:05.25+01:00", local if it has no zone
 *   seconds, ms, us or ns since the epoch, told apart by their size
 */
bool moment_parse(const char *text, int64_t now_ns, int64_t *ns);

/* Local time to the millisecond, which moment_parse reads back. */
void moment_format(char text[NUMBER_TEXT_SIZE], int64_t ns);
