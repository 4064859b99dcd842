#include "cli/report/diff_print.h"

#include <errno.h>
#include <math.h>

#include "common/util.h"

/* The largest double that fits an int64_t. */
#define DURATION_MAX_NS 0x1.fffffffffffffp62

const char *const verdict_words[VERDICT_COUNT] = {
    [VERDICT_SLOWER] = "slower",   [VERDICT_FASTER] = "faster", [VERDICT_SAME] = "same",
    [VERDICT_UNCLEAR] = "unclear", [VERDICT_NEW] = "new",       [VERDICT_GONE] = "gone",
};

static const char *const brief_names[] = {"verdict", "change", "noise", "stake",
                                          "before",  "after",  "name"};
static const char *const full_names[] = {
    "name",     "verdict",   "change",   "change_low",   "change_high",
    "stake_ns", "before_ns", "after_ns", "before_calls", "after_calls",
};

static struct cell text_cell(const char *text)
{
    return (struct cell){CELL_TEXT, .text = text_of(text)};
}

static struct cell share_cell(double share)
{
    return (struct cell){isnan(share) ? CELL_NULL : CELL_SHARE, .real = share};
}

static struct cell duration_cell(double ns)
{
    return (struct cell){isnan(ns) ? CELL_NULL : CELL_DURATION,
                         .integer = llround(fmax(fmin(ns, DURATION_MAX_NS), -DURATION_MAX_NS))};
}

/* The name starts at the function's own, so that a cut leaves what tells kernels apart. */
static int add_brief(struct printer *printer, const struct comparison *kernel)
{
    const struct cell cells[ARRAY_SIZE(brief_names)] = {
        text_cell(verdict_words[kernel->verdict]),
        share_cell(kernel->change),
        share_cell((kernel->high - kernel->low) / 2),
        duration_cell(kernel->stake_ns),
        duration_cell(kernel->before_ns),
        duration_cell(kernel->after_ns),
        text_cell(strstr(kernel->name, kernel->short_name) ?: kernel->name),
    };

    return printer_add(printer, cells);
}

static int add_full(struct printer *printer, const struct comparison *kernel)
{
    const struct cell cells[ARRAY_SIZE(full_names)] = {
        text_cell(kernel->name),
        text_cell(verdict_words[kernel->verdict]),
        share_cell(kernel->change),
        share_cell(kernel->low),
        share_cell(kernel->high),
        duration_cell(kernel->stake_ns),
        duration_cell(kernel->before_ns),
        duration_cell(kernel->after_ns),
        {CELL_INTEGER, .integer = kernel->before.calls},
        {CELL_INTEGER, .integer = kernel->after.calls},
    };

    return printer_add(printer, cells);
}

int comparisons_print(const struct comparison *kernels, size_t count, enum format format)
{
    bool brief = format == FORMAT_TABLE;
    size_t columns = brief ? ARRAY_SIZE(brief_names) : ARRAY_SIZE(full_names);
    struct text names[ARRAY_SIZE(full_names)];

    for (size_t i = 0; i < columns; i++)
        names[i] = text_of(brief ? brief_names[i] : full_names[i]);

    struct printer *printer = printer_new(stdout, format, names, columns);
    int error = printer ? 0 : -ENOMEM;

    for (size_t i = 0; error == 0 && i < count; i++)
        error = (brief ? add_brief : add_full)(printer, &kernels[i]);
    return printer_close(printer, error);
}
