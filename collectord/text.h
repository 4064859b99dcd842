/* Makes clients' bytes fit to store as text. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * Returns a string to free, or NULL without memory. Each NUL, and each byte that is not part of
 * valid UTF-8, becomes U+FFFD: readers such as Python's fail a whole query on one bad byte.
 */
char *text_clean(const uint8_t *bytes, size_t size);

/* The length of an API call's name without CUPTI's suffixes: _v7000, _v2, _ptsz and _ptds. */
size_t text_api_stem(const uint8_t *name, size_t size);
