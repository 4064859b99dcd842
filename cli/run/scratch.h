/*
 * The private folders of one `warpline run`. They are on a local file system, since WAL is unsafe
 * on a network one. The socket has a folder of its own because its path has to be short.
 */
#pragma once

#include <limits.h>

#include "common/problem.h"

struct scratch {
    char data_folder[PATH_MAX];
    char db[PATH_MAX];
    char log[PATH_MAX]; /* collectord's standard error */
    char socket_folder[PATH_MAX];
    char socket[PATH_MAX];
};

int scratch_create(struct scratch *scratch, struct problem *problem);

/* Removes everything but the data folder. */
void scratch_remove_socket(const struct scratch *scratch);

void scratch_remove(const struct scratch *scratch);
