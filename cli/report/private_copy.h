/* A copy of a live database's chosen rows, made in short transactions, that no writer waits for. */
#pragma once

#include <sqlite3.h>

#include "cli/options.h"

/* The file is in $TMPDIR or /var/tmp, and has no name once it is open. */
int private_copy_open(sqlite3 *live, const struct options *filters, sqlite3 **copy,
                      struct problem *problem);
