/*
 * The terminal, taken over with plain ANSI codes and given back on every way out.
 *
 * Signals are read from a descriptor, so there is no handler. In the background it touches nothing.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <termios.h>

struct screen {
    int signals;
    bool taken, has_keys;
    struct termios modes; /* as they were found */
};

enum screen_event {
    SCREEN_TIMEOUT,
    SCREEN_REDRAW,
    SCREEN_QUIT
};

/* Whether standard output is a terminal that can be drawn on. */
bool screen_is_possible(void);

/* Returns 0 or -errno. */
int screen_open(struct screen *screen);

void screen_size(size_t *width, size_t *height);

/* Shows as much of the lines as fits. */
void screen_draw(struct screen *screen, const char *lines, size_t width, size_t height);

/* The deadline is on the monotonic clock. */
enum screen_event screen_wait(struct screen *screen, int64_t deadline_ns);

void screen_close(struct screen *screen);
