/*
 * The open database file, with all the parts that write it.
 *
 * A file of Warpline's that turns out corrupt is renamed, with its WAL, and a new one takes its
 * place. Nothing is deleted. Any other file that cannot be used is refused, and left as it is.
 */
#pragma once

#include <sys/utsname.h>

#include "collectord/retention.h"
#include "collectord/stats.h"
#include "collectord/usage.h"

/* A larger file takes too long to check at the start, and its damage is found when it is met. */
#define CHECKED_MAX_SIZE (128 * MIB)

struct live {
    int lock_fd;
    struct utsname system;
    struct budget budget;
    struct counts counts;
    struct sql *sql;
    struct wal *wal;
    struct dictionary *dictionary;
    struct detail *detail;
    struct stats *stats;
    struct usage *usage;
    struct retention retention;
    struct processes processes;
};

/* Creates the file if there is none, and locks it. `set_aside` tells of a corrupt one, if any. */
int live_open(const char *path, uint64_t max_size, struct live **result, struct problem *set_aside,
              struct problem *problem);

/* Renames the file, unless that is done. Call live_open next, and live_close once that succeeds. */
int live_set_aside(struct live *live, const char *path, const struct problem *cause,
                   struct problem *set_aside, struct problem *problem);

/* Drops whatever is not committed. */
void live_close(struct live *live);
