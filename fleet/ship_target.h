/*
 * One host's part of a fleet's folder.
 *
 * DIR/.ship/host=NAME holds its lock, its ledgers and the one file being written, where no engine
 * looks. A file is synced there and renamed into place, so a reader sees the old or the new one.
 *
 * Whatever the umask, folders get DIR's mode, so that nodes with different users can share them.
 * Files can be read by whoever can read DIR.
 */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "common/problem.h"

struct target {
    const char *root;
    char host[NAME_MAX + 1]; /* host=NAME */
    char own[PATH_MAX];      /* DIR/.ship/host=NAME */
    mode_t mode;
    int lock;
};

/* Creates DIR under the umask, if it is missing. A missing parent may be an unmounted share. */
int target_create_root(const char *root, struct problem *problem);

/* Waits for any other ship of this host. After a success, call target_close. */
int target_open(struct target *target, const char *root, const char *host, struct problem *problem);
void target_close(struct target *target);

/* Makes a table's folder, which Trino needs even while the table is empty. */
int target_add_table(const struct target *target, const char *table, struct problem *problem);

/* The file of the window that starts at `start_ns`. */
int target_path(const struct target *target, const char *table, int64_t start_ns,
                char path[PATH_MAX], struct problem *problem);

/* Replaces the file at `path`, which is under DIR, making its folders if need be. */
int target_put(const struct target *target, const char *path, const void *data, size_t size,
               struct problem *problem);

/* The same, with the whole of an open file. */
int target_put_file(const struct target *target, const char *path, int fd, struct problem *problem);
