#include "cli/top/screen.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/text.h"
#include "common/util.h"

/* The alternate screen, the cursor and wrapping. */
#define TAKE "\033[?1049h\033[?25l\033[?7l"
#define GIVE_BACK "\033[?7h\033[?25h\033[?1049l"
#define HOME "\033[H"
#define CLEAR_LINE "\033[K"

#define DEFAULT_WIDTH 80
#define DEFAULT_HEIGHT 24
#define KEYS_MAX 64
#define FRAME_BUFFER_SIZE (64 * KIB)

bool screen_is_possible(void)
{
    return isatty(STDOUT_FILENO) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

int screen_open(struct screen *screen)
{
    static const int heeded[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH};
    static char frame[FRAME_BUFFER_SIZE];
    sigset_t signals;

    setvbuf(stdout, frame, _IOFBF, sizeof(frame));
    sigemptyset(&signals);
    for (size_t i = 0; i < ARRAY_SIZE(heeded); i++)
        sigaddset(&signals, heeded[i]);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    *screen = (struct screen){.signals = signalfd(-1, &signals, SFD_CLOEXEC)};
    return screen->signals < 0 ? -errno : 0;
}

static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDOUT_FILENO);

    return foreground > 0 && foreground != getpgrp();
}

static void take(struct screen *screen)
{
    screen->taken = true;
    screen->has_keys = tcgetattr(STDIN_FILENO, &screen->modes) == 0;
    if (screen->has_keys) {
        struct termios modes = screen->modes;

        modes.c_lflag &= ~(ICANON | ECHO);
        modes.c_cc[VMIN] = 1;
        modes.c_cc[VTIME] = 0;
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    }
    fputs(TAKE, stdout);
}

static void give_back(struct screen *screen)
{
    if (screen->taken && !is_in_background()) {
        if (screen->has_keys)
            tcsetattr(STDIN_FILENO, TCSANOW, &screen->modes);
        fputs(GIVE_BACK, stdout);
        fflush(stdout);
    }
    screen->taken = screen->has_keys = false;
}

void screen_size(size_t *width, size_t *height)
{
    struct winsize size = {0};

    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    *width = size.ws_col ?: DEFAULT_WIDTH;
    *height = size.ws_row ?: DEFAULT_HEIGHT;
}

void screen_draw(struct screen *screen, const char *lines, size_t width, size_t height)
{
    if (is_in_background())
        return;
    if (!screen->taken)
        take(screen);
    for (size_t row = 0; row < height; row++) {
        size_t size = strcspn(lines, "\n");

        fputs(row == 0 ? HOME CLEAR_LINE : "\n" CLEAR_LINE, stdout);
        text_show(stdout, (struct text){lines, size}, width);
        lines += size + (lines[size] != '\0');
    }
    fflush(stdout);
}

/* Stops as the signal would have, and returns once continued. */
static void suspend(void)
{
    sigset_t stop;

    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
}

static enum screen_event read_signal(struct screen *screen)
{
    struct signalfd_siginfo info;

    if (read(screen->signals, &info, sizeof(info)) != sizeof(info))
        return SCREEN_QUIT;

    uint32_t number = info.ssi_signo;
    /* After any stop the modes are set anew, since a shell puts its own in place. */
    if (number == SIGTSTP || number == SIGCONT)
        give_back(screen);
    if (number == SIGTSTP)
        suspend();
    return number == SIGTSTP || number == SIGCONT || number == SIGWINCH ? SCREEN_REDRAW
                                                                        : SCREEN_QUIT;
}

static enum screen_event read_keys(void)
{
    char keys[KEYS_MAX];
    ssize_t count = read(STDIN_FILENO, keys, sizeof(keys));

    if (count <= 0 || memchr(keys, 'q', count) || memchr(keys, 'Q', count))
        return SCREEN_QUIT;
    return SCREEN_REDRAW;
}

enum screen_event screen_wait(struct screen *screen, int64_t deadline_ns)
{
    struct pollfd fds[] = {{.fd = screen->signals, .events = POLLIN},
                           {.fd = screen->has_keys ? STDIN_FILENO : -1, .events = POLLIN}};
    int64_t left_ns = deadline_ns - monotonic_ns(), wait_ns = MAX(left_ns, 0);
    struct timespec timeout = {wait_ns / NS_PER_S, wait_ns % NS_PER_S};
    int ready = ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL);

    if (ready <= 0)
        return SCREEN_TIMEOUT;
    return fds[0].revents ? read_signal(screen) : read_keys();
}

void screen_close(struct screen *screen)
{
    give_back(screen);
    close(screen->signals);
}
