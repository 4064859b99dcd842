/* How max_size is shared out. With MAX_SIZE_NONE every share is too large to reach. */
#pragma once

#include <stdbool.h>

#include "collectord/config.h"

/* All in bytes. */
struct budget {
    bool capped;
    uint64_t max_size;   /* with MAX_SIZE_AUTO worked out */
    int64_t wal;         /* this and the next make up max_size */
    int64_t database;    /* detail has what the next two do not use */
    int64_t history;     /* rollups and samples */
    int64_t notes;       /* processes, what is said about them, and kernels' names */
    int64_t names;       /* of the notes, the kernel names that one process may add */
    int64_t transaction; /* the rows that wait for one commit, and SQLite's cache */
};

/* `fd` is on the database's file system. */
struct budget budget_make(uint64_t max_size, int fd);
