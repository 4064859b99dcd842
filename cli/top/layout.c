/* Lays the view out as three panes that share the window's height. */
#include <errno.h>
#include <pwd.h>
#include <sys/param.h>

#include "cli/moment.h"
#include "cli/table.h"
#include "cli/top/view.h"

#define COLUMNS_MAX 8
#define KERNELS_UNBOUNDED 20 /* how many are shown when there is no window */
#define TITLE_LINES 1
#define PANE_LINES 2   /* a blank one and its caption */
#define LABEL_WIDTH 16 /* below this a table cuts no column */
#define TABLE_GAP 2

enum {
    PANE_GPUS,
    PANE_PROCESSES,
    PANE_KERNELS,
    PANE_COUNT
};

struct line {
    struct field fields[COLUMNS_MAX];
    char numbers[COLUMNS_MAX][NUMBER_TEXT_SIZE];
    size_t count;
};

struct pane {
    const char *headings[COLUMNS_MAX + 1];
    void (*fill)(struct line *line, const struct view *view, size_t row);
    const char *caption, *empty;
    size_t count, shown;
};

static void put_text(struct line *line, const char *text)
{
    line->fields[line->count++] = (struct field){text_of(text ?: ""), false};
}

static void put_number(struct line *line, const char *text)
{
    line->fields[line->count++] = (struct field){text_of(text ?: ""), text != NULL};
}

static void put_amount(struct line *line, void (*format)(char[NUMBER_TEXT_SIZE], int64_t),
                       int64_t amount)
{
    format(line->numbers[line->count], amount);
    put_number(line, line->numbers[line->count]);
}

static void count_format(char text[NUMBER_TEXT_SIZE], int64_t count)
{
    snprintf(text, NUMBER_TEXT_SIZE, "%lld", (long long)count);
}

static void put_share(struct line *line, double share)
{
    snprintf(line->numbers[line->count], NUMBER_TEXT_SIZE, "%.1f%%", 100 * share);
    put_number(line, line->numbers[line->count]);
}

static void put_bytes(struct line *line, sqlite3_value *bytes)
{
    if (sqlite3_value_type(bytes) == SQLITE_NULL)
        put_number(line, NULL);
    else
        put_amount(line, bytes_format, sqlite3_value_int64(bytes));
}

static void fill_gpu(struct line *line, const struct view *view, size_t row)
{
    const struct rows *gpus = &view->gpus;

    put_number(line, rows_text(gpus, row, "gpu"));
    put_number(line, rows_text(gpus, row, "use"));
    put_bytes(line, rows_value(gpus, row, "memory_bytes"));
    put_bytes(line, rows_value(gpus, row, "of_bytes"));
    put_number(line, rows_text(gpus, row, "power"));
    put_number(line, rows_text(gpus, row, "temp"));
    put_text(line, rows_text(gpus, row, "throttled"));
    put_text(line, rows_text(gpus, row, "name"));
}

static void fill_process(struct line *line, const struct view *view, size_t row)
{
    const struct rows *processes = &view->processes;
    const struct passwd *user = getpwuid((uid_t)rows_integer(processes, row, "uid"));

    put_number(line, rows_text(processes, row, "pid"));
    put_text(line, user ? user->pw_name : rows_text(processes, row, "uid"));
    put_text(line, rows_text(processes, row, "gpu"));
    put_share(line, sqlite3_value_double(rows_value(processes, row, "busy_share")));
    put_number(line, rows_text(processes, row, "kernels/s"));
    put_text(line, rows_text(processes, row, "state"));
    put_text(line, rows_text(processes, row, "job"));
    put_text(line, rows_text(processes, row, "command"));
}

static void fill_kernel(struct line *line, const struct view *view, size_t row)
{
    const struct hot_kernel *kernel = &view->hottest.kernels[row];

    put_amount(line, duration_format, kernel->total_ns);
    put_share(line, (double)kernel->total_ns / (double)view->hottest.span_ns);
    put_amount(line, count_format, kernel->calls);
    put_amount(line, duration_format, kernel->total_ns / kernel->calls);
    put_text(line, strstr(kernel->name, kernel->short_name) ?: kernel->name);
}

/* A table that cannot fit would turn each row into a block, so it gets the width that it needs. */
static size_t least_width(const struct pane *pane, const struct view *view)
{
    size_t widths[COLUMNS_MAX] = {0}, total = 0;

    for (size_t row = 0; row < pane->shown; row++) {
        struct line line = {0};

        pane->fill(&line, view, row);
        for (size_t i = 0; i < line.count; i++) {
            size_t width = text_width(line.fields[i].text);

            widths[i] = MAX(widths[i], line.fields[i].number ? width : MIN(width, LABEL_WIDTH));
        }
    }
    for (size_t i = 0; pane->headings[i]; i++)
        total += MAX(widths[i], strlen(pane->headings[i])) + (i > 0 ? TABLE_GAP : 0);
    return total;
}

static int write_table(const struct pane *pane, const struct view *view, FILE *out, size_t width)
{
    struct text headings[COLUMNS_MAX];
    size_t columns = 0, least = least_width(pane, view);

    for (; pane->headings[columns]; columns++)
        headings[columns] = text_of(pane->headings[columns]);

    struct table *table = table_new(out, MAX(width, least), headings, columns);
    int error = table ? 0 : -ENOMEM;

    for (size_t row = 0; error == 0 && row < pane->shown; row++) {
        struct line line = {0};

        pane->fill(&line, view, row);
        error = table_add(table, line.fields);
    }
    if (error == 0)
        table_flush(table);
    table_free(table);
    return error;
}

static int write_pane(const struct pane *pane, const struct view *view, FILE *out, size_t width)
{
    fprintf(out, "\n%s", pane->caption);
    if (pane->count == 0)
        fprintf(out, ": %s", pane->empty);
    else if (pane->shown < pane->count)
        fprintf(out, " (%zu of %zu)", pane->shown, pane->count);
    fputc('\n', out);
    return pane->shown > 0 ? write_table(pane, view, out, width) : 0;
}

/* The panes take a row each in turn. */
static void share_height(struct pane *panes, size_t height)
{
    size_t used = TITLE_LINES + PANE_COUNT * PANE_LINES;

    for (size_t before = 0; before != used;) {
        before = used;
        for (struct pane *pane = panes; pane < panes + PANE_COUNT; pane++) {
            size_t cost = pane->shown == 0 ? 2 : 1; /* the first brings the headings */

            if (pane->shown < pane->count && used + cost <= height) {
                pane->shown++;
                used += cost;
            }
        }
    }
    if (height == HEIGHT_UNLIMITED)
        panes[PANE_KERNELS].shown = MIN(panes[PANE_KERNELS].shown, KERNELS_UNBOUNDED);
}

static const char *gpus_caption(const struct rows *gpus)
{
    for (size_t row = 0; row < gpus->count; row++)
        if (rows_text(gpus, row, "use") || rows_text(gpus, row, "memory_bytes"))
            return "GPUs";
    return gpus->count > 0 ? "GPUs (no recent sample from NVML)" : "GPUs";
}

int view_write(const struct view *view, FILE *out, size_t width, size_t height)
{
    char moment[NUMBER_TEXT_SIZE], hottest[2 * NUMBER_TEXT_SIZE];
    struct pane panes[PANE_COUNT] = {
        {{"gpu", "use", "memory", "of", "power", "temp", "throttled", "name"},
         fill_gpu,
         gpus_caption(&view->gpus),
         view->gpu < 0 ? "none has been seen" : "none has this number",
         .count = view->gpus.count},
        {{"pid", "user", "gpu", "busy", "kernels/s", "state", "job", "command"},
         fill_process,
         "Processes",
         view->idle.count > 0 ? rows_text(&view->idle, 0, "reason") : "",
         .count = view->processes.count},
        {{"total", "load", "calls", "mean", "name"},
         fill_kernel,
         hottest,
         "none was recorded",
         .count = view->hottest.count},
    };
    int error = 0;

    snprintf(hottest, sizeof(hottest), "Kernels of the last %.0f s",
             (double)view->hottest.span_ns / NS_PER_S);
    moment_format(moment, view->now_ns);
    fprintf(out, "warpline top at %.*s%s\n", (int)strcspn(moment, "."), moment,
            height == HEIGHT_UNLIMITED ? "" : "; q quits");
    share_height(panes, height);
    for (size_t i = 0; error == 0 && i < PANE_COUNT; i++)
        error = write_pane(&panes[i], view, out, width);
    return error;
}
