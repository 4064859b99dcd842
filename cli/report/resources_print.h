/* The tables of the resource reports that people get in another shape than programs do. */
#pragma once

#include "cli/rows.h"

/* The rows of the query `transfers`, as sources by destinations. Returns 0 or -errno. */
int resources_print_matrix(const struct rows *rows, FILE *out);

/* The rows of `usage_by_user`, with names for the users of this host. Returns 0 or -errno. */
int resources_print_users(const struct rows *rows, FILE *out);
