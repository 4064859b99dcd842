/*
 * Tells a change in a kernel's duration from noise.
 *
 * Calls are not independent: clocks and neighbours change over a run. So a shape's calls are cut
 * into a few consecutive batches, and the noise is that between batches, however many calls each
 * has. Shapes are compared like with like and weighted as AFTER mixes them. The mean decides, since
 * it is what costs time; where stragglers blur it, the mean of each batch's middle half may.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum measure {
    MEASURE_MEAN,
    MEASURE_MIDDLE,
    MEASURE_COUNT
};

struct estimate {
    double ns, variance;
    double freedom; /* the degrees of freedom of the variance */
};

/* One kernel at one launch shape on one side. */
struct shape {
    char *name, *short_name, *launch;
    int64_t calls;
    double total_ns;
    struct estimate estimates[MEASURE_COUNT];
};

/* A weighted sum of estimates. */
struct sum {
    double ns, variance;
    double doubt; /* Satterthwaite's sum of variance squared over freedom */
};

/* One kernel on one side. */
struct tally {
    int64_t calls, shared_calls; /* in all shapes, and in those that both sides have */
    double total_ns, shared_ns;
    struct sum sums[MEASURE_COUNT];
};

enum verdict {
    VERDICT_SLOWER,
    VERDICT_FASTER,
    VERDICT_SAME,
    VERDICT_UNCLEAR,
    VERDICT_NEW,
    VERDICT_GONE,
    VERDICT_COUNT,
};

/* Changes are fractions: 0.1 is 10% slower. What cannot be known is NaN. */
struct comparison {
    const char *name, *short_name;
    struct tally before, after;
    enum verdict verdict;
    double before_ns, after_ns; /* a call */
    double change, low, high;
    double stake_ns;
};

/* Fills in the numbers from one or more durations, oldest first, which it reorders. */
void shape_measure(struct shape *shape, double *durations, size_t count);

/* Either shape may be NULL. */
void comparison_add(struct comparison *kernel, const struct shape *before,
                    const struct shape *after);

/* Gives each kernel its verdict, and the change that is put down to drift. Returns 0 or -ENOMEM. */
int comparisons_judge(struct comparison *kernels, size_t count, double *drift);
