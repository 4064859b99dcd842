#include "cli/partial_file.h"

#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/output_file.h"
#include "cli/path.h"
#include "common/util.h"

static struct partial_file *volatile partials;

static void on_signal(int number)
{
    for (const struct partial_file *partial = partials; partial; partial = partial->next)
        unlink(partial->path);
    signal(number, SIG_DFL);
    raise(number);
}

static void remove_on_signals(struct partial_file *partial)
{
    static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

    partial->next = partials;
    partials = partial;
    for (size_t i = 0; i < ARRAY_SIZE(fatal); i++) {
        if (signal(fatal[i], on_signal) == SIG_IGN)
            signal(fatal[i], SIG_IGN);
    }
    signal(SIGXFSZ, SIG_IGN);
}

static void forget(struct partial_file *partial)
{
    struct partial_file *volatile *link = &partials;

    while (*link != partial)
        link = &(*link)->next;
    *link = partial->next;
    *partial->path = '\0';
}

static int cannot_create(const char *output, int error, struct problem *problem)
{
    return problem_set(problem, error, "cannot create %s: %s", output, strerror(-error));
}

int partial_file_create(struct partial_file *partial, const char *output, struct problem *problem)
{
    char absolute[PATH_MAX];
    int error = path_make_absolute(absolute, output);

    if (error == 0)
        error = path_format(partial->path, "%s/.warpline-XXXXXX", dirname(absolute));
    if (error == 0) {
        int fd = mkstemp(partial->path);

        error = fd < 0 ? -errno : close(fd);
    }
    if (error < 0) {
        *partial->path = '\0';
        return cannot_create(output, error, problem);
    }
    remove_on_signals(partial);
    return 0;
}

int partial_file_keep(struct partial_file *partial, const char *output, struct problem *problem)
{
    int error = output_file_move(partial->path, output);

    if (error < 0) {
        partial_file_remove(partial);
        return cannot_create(output, error, problem);
    }
    forget(partial);
    return 0;
}

void partial_file_remove(struct partial_file *partial)
{
    if (*partial->path) {
        unlink(partial->path);
        forget(partial);
    }
}
