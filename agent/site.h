/* Names a place in the job's code. */
#pragma once

#include <stdint.h>

/*
 * "module+0xoffset", then " (symbol)" if the module exports one there. NULL for address 0. The text
 * holds until the next call. For the pump's thread only.
 */
const char *site_describe(uint64_t address);
