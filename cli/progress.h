/* One line on standard error, if that is a terminal, while work takes more than a moment. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    const char *doing;
    int64_t start_ns, next_ns;
    bool shown;
};

struct progress progress_start(const char *doing);

/* Call it often: it draws only now and then. */
void progress_show(struct progress *progress);

/* Clears the line. */
void progress_end(struct progress *progress);
