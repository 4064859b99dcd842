/* Builds paths without cutting them short. */
#pragma once

#include <limits.h>

#include "common/util.h"

/* Returns 0 or -ENAMETOOLONG. */
int path_format(char path[PATH_MAX], const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts the working folder before a relative path. Returns 0 or -errno. */
int path_make_absolute(char absolute[PATH_MAX], const char *path);
