/* One operand of a diff: a file, a job or a window, narrowed by the common filters. */
#pragma once

#include "cli/report/diff_stats.h"
#include "cli/report/source.h"

struct side {
    const char *role; /* BEFORE or AFTER */
    const char *operand;
    struct options filters;
    bool guessed_job; /* the operand is taken for a job because it is nothing else */
    struct source *source;
    struct shape *shapes; /* by name, then launch */
    size_t count;
};

/* Reads the operand into the filters. An error is one of usage. */
int side_parse(struct side *side, const struct options *options, int64_t now_ns,
               struct problem *problem);

int side_show_sql(const struct side *side, struct problem *problem);

/* Fails if the operand names nothing. */
int side_open(struct side *side, struct problem *problem);

/* Measures the shapes, and tells what the side lacks. */
int side_read(struct side *side, struct problem *problem);

void side_release(struct side *side);
