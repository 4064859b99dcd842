/* How every command that reads opens --db. */
#pragma once

#include <sqlite3.h>

#include "cli/options.h"

/* What to tell someone who may not read collectord's database. */
#define PULL_ADVICE "fetch your own rows with: warpline pull -o mine.db"

/* Returns 0 or -errno. If the file is denied, the problem ends with the command to run instead. */
int reader_open(const struct options *options, sqlite3 **db, struct problem *problem);
