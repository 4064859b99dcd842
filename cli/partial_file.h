/* A file being written under a temporary name, which a fatal signal removes. */
#pragma once

#include <limits.h>

#include "common/problem.h"

struct partial_file {
    char path[PATH_MAX]; /* absolute; empty while there is no file */
    struct partial_file *next;
};

/* Creates an empty file, for its owner alone, in the folder where `output` will be. */
int partial_file_create(struct partial_file *partial, const char *output, struct problem *problem);

/* Gives it the name `output`, never over another file. After a failure it is gone. */
int partial_file_keep(struct partial_file *partial, const char *output, struct problem *problem);

/* Does nothing if there is no file. */
void partial_file_remove(struct partial_file *partial);
