/* Puts a finished file where the user asked for it: whole or not at all, and never over another. */
#pragma once

#include "common/problem.h"

/* Checks that a new database can be created at the path, and leaves nothing there. */
int output_file_check(const char *path, struct problem *problem);

/* Moves a file, between file systems too. After a failure it is still at `from`. Returns -errno. */
int output_file_move(const char *from, const char *to);
