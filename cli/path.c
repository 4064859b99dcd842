#include "cli/path.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

int path_format(char path[PATH_MAX], const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    return length >= 0 && length < PATH_MAX ? 0 : -ENAMETOOLONG;
}

int path_make_absolute(char absolute[PATH_MAX], const char *path)
{
    char folder[PATH_MAX];

    if (path[0] == '/')
        return path_format(absolute, "%s", path);
    if (!getcwd(folder, sizeof(folder)))
        return -errno;
    return path_format(absolute, "%s/%s", folder, path);
}
