#include "cli/report/diff_stats.h"

#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/param.h>

#define BATCHES_MAX 16
#define BATCHES_MIN 5
#define BATCH_MIN_CALLS 4 /* the fewest that have a middle half */
#define CALLS_MIN 3

/* The least noise that a call is taken to have, and that of a shape's only call. */
#define CALL_NOISE_MIN 0.01
#define LONE_CALL_NOISE 0.25
#define TIMER_TICK_NS 32.0

/* The chance that noise takes any of all the kernels outside its interval. */
#define FALSE_ALARM 0.05
#define NORMAL_QUANTILE_STEP 0.01
/* An interval wider than this factor says nothing. */
#define INTERVAL_MAX_FACTOR 100.0

/* Two runs differ by a little that neither shows alone. Many kernels together show how much. */
#define DRIFT_MIN 0.03
#define DRIFT_MAX 0.08
#define DRIFT_MIN_NS (2 * TIMER_TICK_NS)
#define DRIFT_MIN_KERNELS 10
#define DRIFT_PER_QUARTILE_RANGE 3.0 /* four standard deviations */
#define SAME_WITHIN 0.05

static double square(double value)
{
    return value * value;
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

static double sum_of(const double *values, size_t count)
{
    double sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

static double mean_of(const double *values, size_t count)
{
    return sum_of(values, count) / (double)count;
}

static struct estimate estimate_of(const double *batches, size_t count, size_t calls)
{
    double mean = mean_of(batches, count), squares = 0, freedom = (double)count - 1;
    double least = (square(CALL_NOISE_MIN * mean) + square(TIMER_TICK_NS)) / (double)calls;

    if (count == 1)
        return (struct estimate){mean, least + square(LONE_CALL_NOISE * mean), 1};
    for (size_t i = 0; i < count; i++)
        squares += square(batches[i] - mean);
    return (struct estimate){mean, fmax(squares / freedom / (double)count, least), freedom};
}

void shape_measure(struct shape *shape, double *durations, size_t count)
{
    size_t full = count / BATCH_MIN_CALLS;
    size_t batches = MIN(full < BATCHES_MIN ? count : full, BATCHES_MAX);
    double means[BATCHES_MAX], middles[BATCHES_MAX];

    for (size_t i = 0; i < batches; i++) {
        size_t first = count * i / batches, size = count * (i + 1) / batches - first;
        double *batch = durations + first;

        qsort(batch, size, sizeof(*batch), by_value);
        means[i] = mean_of(batch, size);
        middles[i] = mean_of(batch + size / 4, size - size / 4 * 2);
    }
    shape->calls = (int64_t)count;
    shape->total_ns = sum_of(durations, count);
    shape->estimates[MEASURE_MEAN] = estimate_of(means, batches, count);
    shape->estimates[MEASURE_MEAN].ns = shape->total_ns / (double)count; /* batches are uneven */
    shape->estimates[MEASURE_MIDDLE] = estimate_of(middles, batches, count);
}

static void tally_add(struct tally *tally, const struct shape *shape, double weight)
{
    tally->calls += shape->calls;
    tally->total_ns += shape->total_ns;
    if (weight == 0)
        return;
    tally->shared_calls += shape->calls;
    tally->shared_ns += shape->total_ns;
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        const struct estimate *estimate = &shape->estimates[measure];
        double variance = square(weight) * estimate->variance;

        tally->sums[measure].ns += weight * estimate->ns;
        tally->sums[measure].variance += variance;
        tally->sums[measure].doubt += square(variance) / estimate->freedom;
    }
}

void comparison_add(struct comparison *kernel, const struct shape *before,
                    const struct shape *after)
{
    double weight = before && after ? (double)after->calls : 0;

    if (before)
        tally_add(&kernel->before, before, weight);
    if (after)
        tally_add(&kernel->after, after, weight);
}

/* The z beyond which a normal value lies, on either side, with at most this chance. */
static double normal_quantile(double chance)
{
    int steps = 0;

    while (erfc(steps * NORMAL_QUANTILE_STEP / M_SQRT2) > chance)
        steps++;
    return steps * NORMAL_QUANTILE_STEP;
}

/* Student's t for the same chance as z, by Wallace's bound, which errs on the wide side. */
static double student_quantile(double z, double freedom)
{
    return sqrt(freedom * expm1(square(z) / (freedom - 0.5)));
}

static bool is_testable(const struct comparison *kernel)
{
    return MIN(kernel->before.shared_calls, kernel->after.shared_calls) >= CALLS_MIN &&
           kernel->before.sums[MEASURE_MIDDLE].ns > 0 && kernel->after.sums[MEASURE_MIDDLE].ns > 0;
}

/* Welch's interval, on the logarithm of the ratio. */
static void set_interval(struct comparison *kernel, enum measure measure, double z)
{
    const struct sum *before = &kernel->before.sums[measure], *after = &kernel->after.sums[measure];
    double variance = before->variance / square(before->ns) + after->variance / square(after->ns);
    double doubt = before->doubt / pow(before->ns, 4) + after->doubt / pow(after->ns, 4);
    double factor = exp(student_quantile(z, square(variance) / doubt) * sqrt(variance));
    double ratio = after->ns / before->ns;

    kernel->low = factor < INTERVAL_MAX_FACTOR ? ratio / factor - 1 : NAN;
    kernel->high = factor < INTERVAL_MAX_FACTOR ? ratio * factor - 1 : NAN;
}

static void set_change(struct comparison *kernel, double before_ns, double after_ns, int64_t calls)
{
    kernel->before_ns = before_ns;
    kernel->after_ns = after_ns;
    kernel->change = before_ns > 0 ? after_ns / before_ns - 1 : NAN;
    kernel->stake_ns = (after_ns - before_ns) * (double)calls;
}

static void set_shared_change(struct comparison *kernel, enum measure measure)
{
    int64_t calls = kernel->after.shared_calls;

    set_change(kernel, kernel->before.sums[measure].ns / (double)calls,
               kernel->after.sums[measure].ns / (double)calls, calls);
}

static double tally_mean(const struct tally *tally)
{
    return tally->calls > 0 ? tally->total_ns / (double)tally->calls : NAN;
}

/* All that can be said with no test. */
static void describe(struct comparison *kernel)
{
    const struct tally *before = &kernel->before, *after = &kernel->after;

    kernel->verdict = VERDICT_UNCLEAR;
    kernel->low = kernel->high = NAN;
    if (after->shared_calls > 0)
        set_shared_change(kernel, MEASURE_MEAN);
    else
        set_change(kernel, tally_mean(before), tally_mean(after), after->calls);
    if (before->calls == 0 || after->calls == 0) {
        kernel->verdict = after->calls > 0 ? VERDICT_NEW : VERDICT_GONE;
        kernel->stake_ns = after->total_ns - before->total_ns;
    }
}

static struct comparison tested(struct comparison kernel, enum measure measure, double z,
                                double drift)
{
    set_shared_change(&kernel, measure);
    set_interval(&kernel, measure, z);

    double least = fmax(drift, DRIFT_MIN_NS / kernel.before_ns), same = fmax(least, SAME_WITHIN);
    bool mostly_shared = 2 * kernel.after.shared_ns >= kernel.after.total_ns;

    if (kernel.low > least)
        kernel.verdict = VERDICT_SLOWER;
    else if (kernel.high < -least)
        kernel.verdict = VERDICT_FASTER;
    else if (kernel.low >= -same && kernel.high <= same && mostly_shared)
        kernel.verdict = VERDICT_SAME;
    return kernel;
}

/* The middle half speaks only if it is sharper than the mean, and the mean does not gainsay it. */
static void judge(struct comparison *kernel, double z, double drift)
{
    struct comparison mean = tested(*kernel, MEASURE_MEAN, z, drift);
    struct comparison middle = tested(*kernel, MEASURE_MIDDLE, z, drift);
    bool gainsaid = middle.change < mean.low || middle.change > mean.high;
    bool sharper = mean.verdict == VERDICT_UNCLEAR
                       ? middle.verdict != VERDICT_UNCLEAR
                       : middle.verdict == VERDICT_SLOWER && middle.low > mean.low &&
                             mean.verdict == VERDICT_SLOWER;

    *kernel = sharper && !gainsaid ? middle : mean;
}

/* From the scatter of the changes that are known well. */
static int measure_drift(const struct comparison *kernels, size_t count, double z, double *drift)
{
    double *changes = calloc(count + 1, sizeof(*changes));
    size_t known = 0;

    if (!changes)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        if (!is_testable(&kernels[i]))
            continue;

        struct comparison kernel = tested(kernels[i], MEASURE_MIDDLE, z, DRIFT_MIN);
        if (kernel.high - kernel.change < SAME_WITHIN && fabs(kernel.change) < DRIFT_MAX)
            changes[known++] = kernel.change;
    }
    qsort(changes, known, sizeof(*changes), by_value);

    double range = known < DRIFT_MIN_KERNELS ? 0 : changes[known * 3 / 4] - changes[known / 4];
    *drift = fmin(fmax(DRIFT_PER_QUARTILE_RANGE * range, DRIFT_MIN), DRIFT_MAX);
    free(changes);
    return 0;
}

int comparisons_judge(struct comparison *kernels, size_t count, double *drift)
{
    size_t tests = 0;

    for (size_t i = 0; i < count; i++) {
        describe(&kernels[i]);
        tests += is_testable(&kernels[i]) ? MEASURE_COUNT : 0;
    }

    double z = normal_quantile(FALSE_ALARM / (double)MAX(tests, 1));
    int error = measure_drift(kernels, count, z, drift);

    for (size_t i = 0; error == 0 && i < count; i++)
        if (is_testable(&kernels[i]))
            judge(&kernels[i], z, *drift);
    return error;
}
