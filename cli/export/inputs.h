/*
 * The databases that --db names, as one.
 *
 * The filters apply to each input as if it were the only one, so --gpu and --pid are its own
 * numbers. An input in which no process matches adds nothing; -ESRCH means that all are so.
 */
#pragma once

#include "cli/options.h"
#include "cli/partial_file.h"

/* Fills the empty file at the absolute `path` with the chosen rows of every input. */
int inputs_copy(const struct options *options, const char *path, struct problem *problem);

/*
 * Gives options that choose the same rows from the one database `joined->db`. Several inputs are
 * merged into a temporary file beside the output, which must outlive `joined`. Call
 * partial_file_remove(merged) afterwards, whatever was returned.
 */
int inputs_join(const struct options *given, struct partial_file *merged, struct options *joined,
                struct problem *problem);
