/*
 * Readable names for kernels, from libiberty's demangler.
 *
 * By default it gives up on names of over 1,024 bytes, to spare the stack, and template libraries
 * make longer ones. That guard is off here, so call from a thread with SYMBOL_STACK_SIZE. Its
 * printer's arrays grow with the square of a name's length, hence the size; real names touch
 * little.
 */
#pragma once

#include "common/util.h"

#define SYMBOL_STACK_SIZE (256 * MIB)
#define MANGLED_MAX_SIZE (8 * KIB)
#define DEMANGLED_MAX_SIZE (256 * KIB)

/* CPU time for one name. After so many have run past it, none is tried for the rest of the second.
 */
#define DEMANGLE_MAX_NS (20 * NS_PER_MS)
#define OVERRUNS_MAX_PER_S 8

/*
 * Both return a string to free. NULL means that the name stands as it is: it is not C++, or it is
 * past a limit above.
 */
char *symbol_demangle(const char *mangled);

/* The name with no namespace, template arguments or parameters. */
char *symbol_short_name(const char *mangled);
