#include "cli/sql_functions.h"

#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "cli/report/pile.h"
#include "cli/report/range_totals.h"
#include "cli/report/span_functions.h"
#include "common/units.h"
#include "common/util.h"

#define PERCENT_MAX 100
#define PERCENT_MEDIAN 50
/* Fair pivots need far fewer rounds for any count. After this many, what is left is sorted. */
#define SELECT_ROUNDS_MAX 64

struct sample {
    struct pile pile;
    double percent;
};

static bool is_number(sqlite3_value *value)
{
    return sqlite3_value_type(value) == SQLITE_INTEGER ||
           (sqlite3_value_type(value) == SQLITE_FLOAT && isfinite(sqlite3_value_double(value)));
}

static bool sample_add(struct sample *sample, double value)
{
    double *place = pile_add(&sample->pile, sizeof(value));

    if (place)
        *place = value;
    return place;
}

/* NAN if it is not a number. */
static double percent_of(int count, sqlite3_value **arguments)
{
    if (count == 1)
        return PERCENT_MEDIAN;
    sqlite3_value_numeric_type(arguments[1]);
    return is_number(arguments[1]) ? sqlite3_value_double(arguments[1]) : NAN;
}

static void percentile_step(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    struct sample *sample = sqlite3_aggregate_context(context, sizeof(*sample));
    double percent = percent_of(count, arguments);

    if (!(percent >= 0 && percent <= PERCENT_MAX))
        sqlite3_result_error(context, "percentile(x, p) takes a p from 0 to 100", -1);
    else if (sample && sample->pile.count > 0 && percent != sample->percent)
        sqlite3_result_error(context, "percentile(x, p) takes the same p for every row", -1);
    else if (sqlite3_value_type(arguments[0]) == SQLITE_NULL)
        return;
    else if (!is_number(arguments[0]))
        sqlite3_result_error(context, "median and percentile take only finite numbers", -1);
    else if (!sample || !sample_add(sample, sqlite3_value_double(arguments[0])))
        sqlite3_result_error_nomem(context);
    else
        sample->percent = percent;
}

static int compare_values(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return ORDER_OF(a, b);
}

/* Returns an index below `high`, such that no value up to it is above any value after it. */
static size_t partition(double *values, size_t low, size_t high)
{
    double pivot = values[low + (high - low) / 2];

    for (;; low++, high--) {
        while (values[low] < pivot)
            low++;
        while (values[high] > pivot)
            high--;
        if (low >= high)
            return high;

        double kept = values[low];
        values[low] = values[high];
        values[high] = kept;
    }
}

/* The value that sorting would put at `rank`. */
static double sample_select(struct sample *sample, size_t rank)
{
    double *values = sample->pile.items;
    size_t low = 0, high = sample->pile.count - 1;

    for (int round = 0; low < high && round < SELECT_ROUNDS_MAX; round++) {
        size_t middle = partition(values, low, high);

        if (rank <= middle)
            high = middle;
        else
            low = middle + 1;
    }
    qsort(values + low, high - low + 1, sizeof(double), compare_values);
    return values[rank];
}

static void percentile_final(sqlite3_context *context)
{
    struct sample *sample = sqlite3_aggregate_context(context, 0);

    if (!sample || sample->pile.count == 0)
        return;

    double place = sample->percent * (double)(sample->pile.count - 1) / PERCENT_MAX;
    size_t rank = (size_t)place;
    double value = sample_select(sample, rank);

    if (place > (double)rank && rank + 1 < sample->pile.count)
        value += (sample_select(sample, rank + 1) - value) * (place - (double)rank);
    sqlite3_result_double(context, value);
    free(sample->pile.items);
}

static const struct aggregate {
    const char *name;
    int arguments;
    void (*step)(sqlite3_context *context, int count, sqlite3_value **arguments);
    void (*final)(sqlite3_context *context);
} aggregates[] = {
    {"median", 1, percentile_step, percentile_final},
    {"percentile", 2, percentile_step, percentile_final},
    {"covered", 2, covered_step, covered_final},
    {"longest_gaps", 3, longest_gaps_step, longest_gaps_final},
    {"range_totals", 5, range_totals_step, range_totals_final},
};

static const struct unit_function {
    const char *name;
    void (*format)(char text[NUMBER_TEXT_SIZE], int64_t value);
} unit_functions[] = {{"duration_text", duration_format}, {"bytes_text", bytes_format}};

static void unit_text(sqlite3_context *context, UNUSED int count, sqlite3_value **arguments)
{
    const struct unit_function *function = sqlite3_user_data(context);
    char text[NUMBER_TEXT_SIZE];

    if (!is_number(arguments[0]))
        return;
    function->format(text, sqlite3_value_int64(arguments[0]));
    sqlite3_result_text(context, text, -1, SQLITE_TRANSIENT);
}

int sql_functions_add(sqlite3 *db, struct problem *problem)
{
    for (const struct aggregate *it = aggregates; it < aggregates + ARRAY_SIZE(aggregates); it++)
        if (sqlite3_create_function(db, it->name, it->arguments, SQLITE_UTF8 | SQLITE_INNOCUOUS,
                                    NULL, NULL, it->step, it->final) != SQLITE_OK)
            return problem_set(problem, -ENOMEM, "%s", strerror(ENOMEM));
    for (size_t i = 0; i < ARRAY_SIZE(unit_functions); i++)
        if (sqlite3_create_function(db, unit_functions[i].name, 1, SQLITE_UTF8 | SQLITE_INNOCUOUS,
                                    (void *)&unit_functions[i], unit_text, NULL, NULL) != SQLITE_OK)
            return problem_set(problem, -ENOMEM, "%s", strerror(ENOMEM));
    return 0;
}
