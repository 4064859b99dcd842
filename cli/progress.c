#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "common/util.h"

#define FIRST_SHOWN_NS (500 * NS_PER_MS)
#define REDRAW_NS (100 * NS_PER_MS)
#define CLEAR_LINE "\r\033[K"

struct progress progress_start(const char *doing)
{
    int64_t now = monotonic_ns();

    return (struct progress){doing, now,
                             .next_ns = isatty(STDERR_FILENO) ? now + FIRST_SHOWN_NS : INT64_MAX};
}

void progress_show(struct progress *progress)
{
    int64_t now = monotonic_ns();

    if (now < progress->next_ns)
        return;
    fprintf(stderr, CLEAR_LINE "warpline: %s, %.1f s", progress->doing,
            (double)(now - progress->start_ns) / NS_PER_S);
    fflush(stderr);
    progress->next_ns = now + REDRAW_NS;
    progress->shown = true;
}

void progress_end(struct progress *progress)
{
    if (progress->shown) {
        fputs(CLEAR_LINE, stderr);
        fflush(stderr);
    }
    progress->shown = false;
}
