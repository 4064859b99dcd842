#include "fleet/ship_target.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/path.h"

#define READ_BITS (S_IRUSR | S_IRGRP | S_IROTH)
#define NAMELESS_HOST "__HIVE_DEFAULT_PARTITION__"

static int cannot_write(const char *path, int error, struct problem *problem)
{
    return problem_set(problem, error, "cannot write %s: %s", path, strerror(-error));
}

/* Makes each folder of `path` that ends in a slash past its first `known` bytes. */
static int make_folders(const char *path, size_t known, mode_t mode, struct problem *problem)
{
    char folder[PATH_MAX];

    for (const char *end = path + known; (end = strchr(end + 1, '/'));) {
        snprintf(folder, sizeof(folder), "%.*s", (int)(end - path), path);
        if (access(folder, F_OK) < 0 && mkdir(folder, mode) < 0 && errno != EEXIST)
            return cannot_write(folder, -errno, problem);
    }
    return 0;
}

int target_create_root(const char *root, struct problem *problem)
{
    if (access(root, F_OK) < 0 && mkdir(root, ACCESSPERMS) < 0 && errno != EEXIST)
        return cannot_write(root, -errno, problem);
    return 0;
}

/* With no umask, since a chmod would come too late for another node. */
static int make_shared_folders(const struct target *target, const char *path,
                               struct problem *problem)
{
    mode_t mask = umask(0);
    int error = make_folders(path, strlen(target->root), target->mode, problem);

    umask(mask);
    return error;
}

static int name_partition(char name[NAME_MAX + 1], const char *host)
{
    char *next = stpcpy(name, *host ? "host=" : "host=" NAMELESS_HOST);

    for (const unsigned char *at = (const unsigned char *)host; *at; at++) {
        bool plain = (isascii(*at) && isalnum(*at)) || strchr("-._", *at);
        size_t room = name + NAME_MAX + 1 - next;
        size_t size = snprintf(next, room, plain ? "%c" : "%%%02X", *at);

        if (size >= room)
            return -ENAMETOOLONG;
        next += size;
    }
    return 0;
}

static int take_lock(struct target *target, const char *path, struct problem *problem)
{
    mode_t mask = umask(0);

    target->lock =
        open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, target->mode & DEFFILEMODE);
    umask(mask);
    if (target->lock < 0)
        return cannot_write(path, -errno, problem);
    if (flock(target->lock, LOCK_EX) == 0)
        return 0;

    int error = problem_set(problem, -errno, "cannot lock %s: %s", path, strerror(errno));
    target_close(target);
    return error;
}

int target_open(struct target *target, const char *root, const char *host, struct problem *problem)
{
    char lock[PATH_MAX];
    struct stat status;

    if (stat(root, &status) < 0)
        return cannot_write(root, -errno, problem);
    if (!S_ISDIR(status.st_mode))
        return cannot_write(root, -ENOTDIR, problem);
    *target = (struct target){.root = root, .mode = (status.st_mode & ALLPERMS) | S_IRWXU};
    if (name_partition(target->host, host) < 0 ||
        path_format(target->own, "%s/.ship/%s", root, target->host) < 0 ||
        path_format(lock, "%s/lock", target->own) < 0)
        return problem_set(problem, -ENAMETOOLONG, "the path is too long for host %s", host);

    int error = make_shared_folders(target, lock, problem);
    return error < 0 ? error : take_lock(target, lock, problem);
}

void target_close(struct target *target)
{
    close(target->lock);
}

int target_add_table(const struct target *target, const char *table, struct problem *problem)
{
    char path[PATH_MAX];

    if (path_format(path, "%s/%s/", target->root, table) < 0)
        return problem_set(problem, -ENAMETOOLONG, "the path of %s is too long", table);
    return make_shared_folders(target, path, problem);
}

int target_path(const struct target *target, const char *table, int64_t start_ns,
                char path[PATH_MAX], struct problem *problem)
{
    char date[sizeof("2026-03-01")], name[sizeof("20260301T1400Z")];
    time_t seconds = start_ns / NS_PER_S;
    struct tm parts;

    strftime(date, sizeof(date), "%F", gmtime_r(&seconds, &parts));
    strftime(name, sizeof(name), "%Y%m%dT%H%MZ", &parts);

    int error = path_format(path, "%s/%s/date=%s/%s/%s.parquet", target->root, table, date,
                            target->host, name);
    return error < 0 ? problem_set(problem, error, "the path of a file of %s is too long", table)
                     : 0;
}

static int write_synced(const char *path, mode_t mode, const char *data, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    int error = 0;

    if (fd < 0)
        return -errno;
    /* Some file systems have no modes. */
    fchmod(fd, mode);
    for (ssize_t written; error == 0 && size > 0; data += written, size -= written)
        if ((written = write(fd, data, size)) < 0)
            error = -errno;
    if (error == 0 && fsync(fd) < 0)
        error = -errno;
    return close(fd) < 0 && error == 0 ? -errno : error;
}

int target_put(const struct target *target, const char *path, const void *data, size_t size,
               struct problem *problem)
{
    char partial[PATH_MAX];
    int error = path_format(partial, "%s/new", target->own);

    if (error < 0)
        return cannot_write(path, error, problem);
    unlink(partial);
    error = write_synced(partial, (target->mode & READ_BITS) | S_IWUSR, data, size);
    if (error < 0)
        cannot_write(path, error, problem);
    if (error == 0)
        error = make_shared_folders(target, path, problem);
    if (error == 0 && rename(partial, path) < 0)
        error = cannot_write(path, -errno, problem);
    if (error < 0)
        unlink(partial);
    return error;
}

int target_put_file(const struct target *target, const char *path, int fd, struct problem *problem)
{
    size_t size = lseek(fd, 0, SEEK_END);
    void *data = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);

    if (data == MAP_FAILED)
        return cannot_write(path, -errno, problem);

    int error = target_put(target, path, data, size, problem);
    munmap(data, size);
    return error;
}
