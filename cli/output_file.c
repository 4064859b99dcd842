#include "cli/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/path.h"

#define COPY_STEP_SIZE (64 * MIB)

static bool exists(const char *path)
{
    struct stat status;

    return lstat(path, &status) == 0;
}

int output_file_check(const char *path, struct problem *problem)
{
    /* SQLite would apply an old journal to the new file. */
    static const char *const suffixes[] = {"", "-wal", "-journal"};

    for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
        char taken[PATH_MAX];

        if (path_format(taken, "%s%s", path, suffixes[i]) == 0 && exists(taken))
            return problem_set(problem, -EEXIST,
                               "%s already exists; remove it, or name another file with -o", taken);
    }

    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return problem_set(problem, -errno, "cannot create %s: %s", path, strerror(errno));
    close(fd);
    unlink(path);
    return 0;
}

static int rename_to_new(const char *from, const char *to)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return 0;
    if (errno != EINVAL && errno != ENOSYS)
        return -errno;
    /* NFS lacks that flag but has links. Some object stores have neither. */
    if (link(from, to) == 0) {
        unlink(from);
        return 0;
    }
    if (exists(to))
        return -EEXIST;
    return rename(from, to) == 0 ? 0 : -errno;
}

/* The mode of a file that the user creates. */
static mode_t default_mode(void)
{
    mode_t mask = umask(0);

    umask(mask);
    return DEFFILEMODE & ~mask;
}

static int copy_into(int out, const char *from)
{
    int in = open(from, O_RDONLY | O_CLOEXEC);
    ssize_t copied;

    if (in < 0)
        return -errno;
    do
        copied = sendfile(out, in, NULL, COPY_STEP_SIZE);
    while (copied > 0);

    int error = copied < 0 || fsync(out) < 0 ? -errno : 0;
    close(in);
    return error;
}

static int copy_to_new(const char *from, const char *to)
{
    char folder[PATH_MAX];
    char partial[PATH_MAX];

    if (path_format(folder, "%s", to) < 0 ||
        path_format(partial, "%s/.warpline-XXXXXX", dirname(folder)) < 0)
        return -ENAMETOOLONG;

    int out = mkostemp(partial, O_CLOEXEC);
    if (out < 0)
        return -errno;
    fchmod(out, default_mode());

    int error = copy_into(out, from);
    if (close(out) < 0 && error == 0)
        error = -errno;
    if (error == 0)
        error = rename_to_new(partial, to);
    unlink(error == 0 ? from : partial);
    return error;
}

int output_file_move(const char *from, const char *to)
{
    chmod(from, default_mode());

    int error = rename_to_new(from, to);
    return error == -EXDEV ? copy_to_new(from, to) : error;
}
