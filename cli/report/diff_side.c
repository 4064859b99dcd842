#include "cli/report/diff_side.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "cli/moment.h"
#include "cli/report/caveats.h"
#include "cli/report/chosen.h"

#define WINDOW_DOTS ".."
#define WINDOW_END_MAX_SIZE 128

static const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* An end that is left out gives 0. */
static bool parse_end(const char *text, size_t size, int64_t now_ns, int64_t *ns)
{
    char end[WINDOW_END_MAX_SIZE];

    while (size > 0 && text[size - 1] == ' ')
        size--;
    snprintf(end, sizeof(end), "%.*s", (int)size, text);
    *ns = 0;
    return size == 0 || moment_parse(end + strspn(end, " "), now_ns, ns);
}

static bool parse_window(const char *text, int64_t now_ns, int64_t *from_ns, int64_t *to_ns)
{
    const char *dots = strstr(text, WINDOW_DOTS);
    const char *to = dots ? dots + strlen(WINDOW_DOTS) : NULL;

    return dots && parse_end(text, dots - text, now_ns, from_ns) &&
           parse_end(to, strlen(to), now_ns, to_ns);
}

static int take_window(struct side *side, int64_t from_ns, int64_t to_ns, struct problem *problem)
{
    struct options *filters = &side->filters;

    if (to_ns && from_ns > to_ns)
        return problem_set(problem, -EINVAL, "the window '%s' ends before it begins",
                           side->operand);
    filters->since_ns = MAX(filters->since_ns, from_ns);
    if (to_ns)
        filters->until_ns = MIN(window_end(filters), to_ns);
    if (filters->since_ns > window_end(filters))
        return problem_set(problem, -EINVAL, "--since and --until leave nothing of '%s'",
                           side->operand);
    return 0;
}

static int take_job(struct side *side, const char *job, struct problem *problem)
{
    if (side->filters.job && strcmp(side->filters.job, job) != 0)
        return problem_set(problem, -EINVAL,
                           "'%s' is no file or window, and --job names another job", side->operand);
    side->filters.job = job;
    return 0;
}

/* A job is often named after its folder. */
static bool is_file(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? !S_ISDIR(status.st_mode)
                                    : errno == EACCES && strchr(path, '/');
}

int side_parse(struct side *side, const struct options *options, int64_t now_ns,
               struct problem *problem)
{
    const char *operand = side->operand, *file = after_prefix(operand, "file:");
    const char *job = after_prefix(operand, "job:"), *window = after_prefix(operand, "window:");
    int64_t from_ns, to_ns;

    side->filters = *options;
    if (*(file ?: job ?: window ?: operand) == '\0')
        return problem_set(problem, -EINVAL, "%s is empty", side->role);
    if (job)
        return take_job(side, job, problem);
    if (file || (!window && is_file(operand))) {
        side->filters.db = file ?: operand;
        return 0;
    }
    if (parse_window(window ?: operand, now_ns, &from_ns, &to_ns))
        return take_window(side, from_ns, to_ns, problem);
    if (window)
        return problem_set(problem, -EINVAL,
                           "a window is FROM..TO, such as 20m..10m or 2026-03-01T14:30..now; "
                           "not '%s'",
                           window);
    side->guessed_job = true;
    return take_job(side, operand, problem);
}

int side_show_sql(const struct side *side, struct problem *problem)
{
    char *sql;
    int error = compose_query("diff_side", &side->filters, NULL, &sql, problem);

    if (error == 0) {
        printf("-- %s, in ", side->role);
        text_show(stdout, text_of(side->filters.db), WIDTH_UNLIMITED);
        printf("\n%s;\n", sql);
    }
    sqlite3_free(sql);
    return error;
}

static int find_job(const struct side *side, struct problem *problem)
{
    const struct options label = {.db = side->filters.db, .job = side->filters.job};
    struct source *source;
    struct rows found = {0};
    int error = source_open(&label, &source, problem);

    if (error == 0)
        error = source_glance(source, "diff_job", NULL, &found, problem);
    if (error == 0 && found.count == 0)
        error = problem_set(problem, -ENOENT, "%s has no such job", label.db);
    rows_release(&found);
    source_close(source);
    return error;
}

int side_open(struct side *side, struct problem *problem)
{
    struct problem cause;
    int error = side->guessed_job ? find_job(side, &cause) : 0;

    if (error < 0)
        return problem_set(problem, error, "'%s' is no file, window FROM..TO or job: %s",
                           side->operand, cause.message);
    return source_open(&side->filters, &side->source, problem);
}

static int read_shape(struct shape *shape, const struct rows *rows, size_t row)
{
    size_t count = rows_integer(rows, row, "calls");
    char *next = (char *)rows_text(rows, row, "durations");
    double *durations = calloc(count, sizeof(*durations));

    shape->name = strdup(rows_text(rows, row, "name") ?: "");
    shape->short_name = strdup(rows_text(rows, row, "short_name") ?: "");
    shape->launch = strdup(rows_text(rows, row, "shape") ?: "");

    bool whole = next && durations && shape->name && shape->short_name && shape->launch;
    for (size_t i = 0; whole && i < count; i++)
        durations[i] = (double)strtoll(next, &next, 10);
    if (whole)
        shape_measure(shape, durations, count);
    free(durations);
    return whole ? 0 : -ENOMEM;
}

static int read_shapes(struct side *side, const struct rows *rows, struct problem *problem)
{
    side->shapes = calloc(rows->count + 1, sizeof(*side->shapes));

    int error = side->shapes ? 0 : -ENOMEM;
    for (; error == 0 && side->count < rows->count; side->count++)
        error = read_shape(&side->shapes[side->count], rows, side->count);
    return error < 0 ? problem_set(problem, error, "%s", strerror(-error)) : 0;
}

static void tell_caveat(void *context, const char *line)
{
    const struct side *side = context;

    say("%s (%s): %s", side->role, side->operand, line);
}

static void tell_empty(void *context, const char *line)
{
    const struct side *side = context;

    say("%s (%s) has no kernels to compare: %s", side->role, side->operand, line);
}

int side_read(struct side *side, struct problem *problem)
{
    struct rows rows = {0};
    int error = source_fetch(side->source, "diff_side", NULL, &rows, problem);

    if (error == 0)
        error = read_shapes(side, &rows, problem);
    rows_release(&rows);
    if (error == 0 && side->count == 0)
        error = caveats_tell_why_empty(side->source, false, "the detail holds none", tell_empty,
                                       side, problem);
    return error < 0 ? error : caveats_tell(side->source, tell_caveat, side, problem);
}

void side_release(struct side *side)
{
    for (size_t i = 0; i < side->count; i++) {
        free(side->shapes[i].name);
        free(side->shapes[i].short_name);
        free(side->shapes[i].launch);
    }
    free(side->shapes);
    source_close(side->source);
}
