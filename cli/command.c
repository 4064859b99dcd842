#include "cli/command.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "cli/text.h"

#define MESSAGE_MAX_SIZE (2 * PATH_MAX)

void say(const char *format, ...)
{
    char message[MESSAGE_MAX_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);

    fputs("warpline: ", stderr);
    text_show(stderr, text_of(message), WIDTH_UNLIMITED);
    fputc('\n', stderr);
}

int fail(const struct problem *problem)
{
    say("%s", problem->message);
    return EXIT_FAILURE;
}
