#include <errno.h>
#include <sys/param.h>

#include "cli/command.h"
#include "cli/top/screen.h"
#include "cli/top/view.h"

static int draw(struct screen *screen, const struct view *view, struct problem *problem)
{
    char *lines = NULL;
    size_t size, width, height;
    FILE *out = open_memstream(&lines, &size);

    screen_size(&width, &height);

    int error = out ? view_write(view, out, width, height) : -ENOMEM;
    if ((out && fclose(out) != 0) || error < 0)
        error = problem_set(problem, -ENOMEM, "%s", strerror(ENOMEM));
    else
        screen_draw(screen, lines, width, height);
    free(lines);
    return error;
}

static int watch(struct view *view, int64_t interval_ns, struct problem *problem)
{
    enum screen_event event = SCREEN_TIMEOUT;
    struct screen screen;
    int64_t deadline_ns = 0;
    int error = screen_open(&screen);

    if (error < 0)
        return problem_set(problem, error, "cannot watch for signals: %s", strerror(-error));
    while (error == 0 && event != SCREEN_QUIT) {
        if (event == SCREEN_TIMEOUT) {
            error = view_update(view, problem);
            deadline_ns = monotonic_ns() + MIN(interval_ns, INT64_MAX / 2);
        }
        if (error == 0 && (error = draw(&screen, view, problem)) == 0)
            event = screen_wait(&screen, deadline_ns);
    }
    screen_close(&screen);
    return error;
}

static int print_once(struct view *view, struct problem *problem)
{
    size_t width = WIDTH_UNLIMITED, height;
    int error = view_update(view, problem);

    if (screen_is_possible())
        screen_size(&width, &height);
    if (error == 0 && (error = view_write(view, stdout, width, HEIGHT_UNLIMITED)) < 0)
        problem_set(problem, error, "%s", strerror(-error));
    return error;
}

static int top_main(const struct options *options)
{
    struct view view = {0};
    struct problem problem;
    int error = view_open(&view, options, &problem);

    if (error == 0 && (options->once || !screen_is_possible()))
        error = print_once(&view, &problem);
    else if (error == 0)
        error = watch(&view, options->interval_ns, &problem);
    view_close(&view);
    return error < 0 ? fail(&problem) : EXIT_SUCCESS;
}

const struct command command_top = {
    .name = "top",
    .summary = "Watch the GPUs, their processes and the hottest kernels",
    .options = OPTION_JOB | OPTION_PID | OPTION_GPU | OPTION_DB | OPTION_INTERVAL | OPTION_ONCE,
    .main = top_main,
};
