/* What top shows: read in a few short transactions, then laid out as plain lines for any size. */
#pragma once

#include "cli/top/hottest.h"

#define HEIGHT_UNLIMITED SIZE_MAX

/* Start from a zeroed struct. */
struct view {
    struct options filters;
    int64_t gpu; /* or -1 for all */
    struct source *source;
    int64_t now_ns;
    struct rows gpus, processes, idle;
    struct hottest hottest;
};

int view_open(struct view *view, const struct options *options, struct problem *problem);

int view_update(struct view *view, struct problem *problem);

/* A small window may get more than fits, for the caller to cut. Returns 0 or -ENOMEM. */
int view_write(const struct view *view, FILE *out, size_t width, size_t height);

void view_close(struct view *view);
