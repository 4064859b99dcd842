/* The formats of `warpline export`. */
#pragma once

#include "cli/options.h"

/*
 * Fills the empty file at `path`, which the caller then renames to options->export_output.
 * Returns 0 or -errno.
 */
typedef int export_fn(const struct options *options, const char *path, struct problem *problem);

export_fn export_html;
