/* Times and sizes as people read and type them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Room for any number as text, with its unit. */
#define NUMBER_TEXT_SIZE 32

/* Three significant digits or so: "12.3 ms", "1.50 GiB". */
void duration_format(char text[NUMBER_TEXT_SIZE], int64_t ns);
void bytes_format(char text[NUMBER_TEXT_SIZE], int64_t bytes);

/* Reads "250ms", "1.5 s", "10m", "2h" and the like in any letter case. A bare number is seconds. */
bool duration_parse(const char *text, int64_t *ns);

/* Reads "10G", "1.5GiB", "512 mb" and the like, all as powers of 1,024. A bare number is bytes. */
bool bytes_parse(const char *text, int64_t *bytes);
