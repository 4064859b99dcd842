/* `warpline export --format sqlite`: the chosen rows of every input as one closed database. */
#pragma once

#include "cli/options.h"

/* An export_fn. */
int export_sqlite(const struct options *options, const char *path, struct problem *problem);
