/* Compares two sides kernel by kernel. They may be two files, so they are joined here, not in SQL.
 */
#include <errno.h>
#include <math.h>

#include "cli/command.h"
#include "cli/report/diff_print.h"
#include "cli/report/diff_side.h"
#include "cli/report/report.h"

struct diff {
    const struct options *options;
    struct side before, after;
    struct comparison *kernels;
    size_t count;
    size_t verdicts[VERDICT_COUNT];
    double drift;
};

/* A side that has run out comes last. */
static int shape_order(const struct shape *left, const struct shape *right)
{
    if (!left || !right)
        return left ? -1 : 1;
    return strcmp(left->name, right->name) ?: strcmp(left->launch, right->launch);
}

static const struct shape *shape_at(const struct side *side, size_t index)
{
    return index < side->count ? &side->shapes[index] : NULL;
}

static struct comparison *kernel_of(struct diff *diff, const struct shape *shape)
{
    if (diff->count == 0 || strcmp(diff->kernels[diff->count - 1].name, shape->name) != 0)
        diff->kernels[diff->count++] =
            (struct comparison){.name = shape->name, .short_name = shape->short_name};
    return &diff->kernels[diff->count - 1];
}

static void join_sides(struct diff *diff)
{
    diff->count = 0;
    for (size_t i = 0, j = 0;;) {
        const struct shape *before = shape_at(&diff->before, i), *after = shape_at(&diff->after, j);

        if (!before && !after)
            return;

        int order = shape_order(before, after);
        comparison_add(kernel_of(diff, order <= 0 ? before : after), order <= 0 ? before : NULL,
                       order >= 0 ? after : NULL);
        i += order <= 0;
        j += order >= 0;
    }
}

/* Nothing is at stake in a kernel that is the same, however much it runs. */
static int by_stake(const void *left, const void *right)
{
    const struct comparison *a = left, *b = right;
    int same = (a->verdict == VERDICT_SAME) - (b->verdict == VERDICT_SAME);
    double more = fabs(b->stake_ns) - fabs(a->stake_ns);

    return same ?: (more > 0) - (more < 0) ?: strcmp(a->name, b->name);
}

static int compare(struct diff *diff, struct problem *problem)
{
    diff->kernels = calloc(diff->before.count + diff->after.count, sizeof(*diff->kernels));
    if (diff->kernels)
        join_sides(diff);
    if (!diff->kernels || comparisons_judge(diff->kernels, diff->count, &diff->drift) < 0)
        return problem_set(problem, -ENOMEM, "%s", strerror(ENOMEM));
    qsort(diff->kernels, diff->count, sizeof(*diff->kernels), by_stake);
    for (size_t i = 0; i < diff->count; i++)
        diff->verdicts[diff->kernels[i].verdict]++;
    return 0;
}

static int print(const struct diff *diff, struct problem *problem)
{
    size_t limit = (size_t)diff->options->limit, shown = limit < diff->count ? limit : diff->count;
    const size_t *verdicts = diff->verdicts;
    int error = comparisons_print(diff->kernels, shown, diff->options->format);

    /* The exit status counts even if nobody reads the rows. */
    if (error < 0 && error != -EPIPE)
        return problem_set(problem, error, "cannot write the output: %s", strerror(-error));
    if (shown < diff->count)
        say("these are the first %zu rows; --limit all gives the others", shown);
    say("%zu slower, %zu faster, %zu same, %zu unclear, %zu new, %zu gone; up to %.1f%% is drift",
        verdicts[VERDICT_SLOWER], verdicts[VERDICT_FASTER], verdicts[VERDICT_SAME],
        verdicts[VERDICT_UNCLEAR], verdicts[VERDICT_NEW], verdicts[VERDICT_GONE],
        100 * diff->drift);
    return 0;
}

/* Returns the exit status for --fail-over. */
static int gate(const struct diff *diff)
{
    double bound = diff->options->fail_over;
    size_t failed = 0, doubtful = 0;

    if (diff->verdicts[VERDICT_NEW] + diff->verdicts[VERDICT_GONE] == diff->count) {
        say("the two sides have no kernel in common");
        return EXIT_FAILURE;
    }
    for (const struct comparison *k = diff->kernels; k < diff->kernels + diff->count; k++) {
        if (k->verdict == VERDICT_SLOWER && k->low > bound) {
            say("slower by more than %g%%: %s (%.1f%%, at least %.1f%%)", 100 * bound, k->name,
                100 * k->change, 100 * k->low);
            failed++;
        } else if (k->change > bound) {
            doubtful++;
        }
    }
    if (doubtful > 0)
        say("%zu %s over %g%% slower, but not beyond doubt", doubtful,
            doubtful == 1 ? "kernel looks" : "kernels look", 100 * bound);
    return failed > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(struct diff *diff)
{
    struct problem problem;

    if (side_open(&diff->before, &problem) < 0 || side_open(&diff->after, &problem) < 0)
        return fail(&problem);
    if (diff->options->show_sql) {
        bool shown = side_show_sql(&diff->before, &problem) == 0 && putchar('\n') &&
                     side_show_sql(&diff->after, &problem) == 0;

        return shown ? EXIT_SUCCESS : fail(&problem);
    }
    if (side_read(&diff->before, &problem) < 0 || side_read(&diff->after, &problem) < 0)
        return fail(&problem);
    if (diff->before.count == 0 || diff->after.count == 0)
        return EXIT_FAILURE;
    if (compare(diff, &problem) < 0 || print(diff, &problem) < 0)
        return fail(&problem);
    return diff->options->fails_over ? gate(diff) : EXIT_SUCCESS;
}

static int parse(struct diff *diff, struct problem *problem)
{
    const struct options *options = diff->options;
    char *const *operands = options->operands + 1;
    int64_t now_ns = wall_ns();

    if (!operands[0] || !operands[1] || operands[2])
        return problem_set(problem, -EINVAL,
                           "report diff takes BEFORE and AFTER: each a file, a job or FROM..TO");
    if (options->by)
        return problem_set(problem, -EINVAL, "report diff has one table, and takes no --by");
    diff->before = (struct side){.role = "BEFORE", .operand = operands[0]};
    diff->after = (struct side){.role = "AFTER", .operand = operands[1]};
    return side_parse(&diff->before, options, now_ns, problem)
               ?: side_parse(&diff->after, options, now_ns, problem);
}

static int diff_main(const struct options *options)
{
    struct diff diff = {.options = options};
    struct problem problem;

    if (parse(&diff, &problem) < 0) {
        say("%s", problem.message);
        return EXIT_USAGE;
    }

    int status = run(&diff);
    free(diff.kernels);
    side_release(&diff.before);
    side_release(&diff.after);
    return status;
}

const struct report diff_reports[] = {
    {"diff", "BEFORE AFTER, kernel by kernel: each a file, a job or FROM..TO", .main = diff_main},
    {0},
};
