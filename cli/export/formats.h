/* The formats of `warpline export`. */
#pragma once

#include <string.h>
#include <strings.h>

#include "cli/options.h"

/* In the output's name, it asks for one file a rank. */
#define RANK_MARK "{rank}"

/*
 * Fills the empty file at `path`, which the caller then renames to options->export_output.
 * Returns 0 or -errno.
 */
typedef int export_fn(const struct options *options, const char *path, struct problem *problem);

export_fn export_chrome;
export_fn export_html;
export_fn export_nsys;

/* Creates a file for each rank, and says so. If one cannot be written, it leaves none. */
int export_chrome_ranks(const struct options *options, struct problem *problem);

static inline bool export_has_suffix(const char *path, const char *suffix)
{
    return suffix && strlen(path) > strlen(suffix) &&
           strcasecmp(path + strlen(path) - strlen(suffix), suffix) == 0;
}
