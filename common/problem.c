#include "common/problem.h"

#include <stdarg.h>
#include <stdio.h>

int problem_set(struct problem *problem, int error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(problem->message, sizeof(problem->message), format, arguments);
    va_end(arguments);
    for (char *next = problem->message; *next; next++) {
        if ((unsigned char)*next < ' ' || *next == '\x7f')
            *next = ' ';
    }
    return error;
}
