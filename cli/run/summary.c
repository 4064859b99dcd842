#include "cli/run/summary.h"

#include <errno.h>
#include <inttypes.h>

#include "cli/query.h"
#include "cli/run/activity.h"
#include "common/util.h"
#include "schema/database.h"
#include "summary_copies.sql.h"
#include "summary_diagnostics.sql.h"
#include "summary_kernels.sql.h"
#include "summary_losses.sql.h"
#include "summary_processes.sql.h"

/* The columns of summary_processes.sql. */
struct overview {
    int64_t processes;
    int64_t cut;
    int64_t losses;
    bool recording;
};

static int take_overview(void *context, sqlite3_stmt *row)
{
    *(struct overview *)context = (struct overview){
        .processes = sqlite3_column_int64(row, 0),
        .cut = sqlite3_column_int64(row, 1),
        .losses = sqlite3_column_int64(row, 2),
        .recording = sqlite3_column_int(row, 3),
    };
    return 0;
}

static void print_overview(const struct overview *overview, const char *path, FILE *out)
{
    fputs("warpline: wrote ", out);
    text_show(out, text_of(path), WIDTH_UNLIMITED);
    fprintf(out, ": %" PRId64 " %s", overview->processes,
            overview->processes == 1 ? "process" : "processes");
    if (overview->cut > 0)
        fprintf(out, " (%" PRId64 " cut short)", overview->cut);
    if (overview->processes > 0)
        fputs(overview->losses > 0 ? ", with losses" : ", no losses", out);
    fputc('\n', out);
}

static const char *why_empty(const struct overview *overview)
{
    if (overview->processes == 0)
        return "No process was traced: none started CUDA here at a level other than off.\n"
               "A process in a container or on another node needs its own `warpline run`.";
    if (overview->losses > 0)
        return "No GPU work was recorded; see the losses below.";
    if (!overview->recording)
        return "No GPU work was recorded: tracing stayed off or on standby, or could not start.";
    return "No GPU work was recorded: no kernel, copy or memset was seen to finish.";
}

static int print_gpus(const struct activity *activity, FILE *out)
{
    const struct text names[] = {text_of("gpu"), text_of("name"), text_of("busy"), text_of("over"),
                                 text_of("kernels")};
    struct printer *printer = printer_new(out, FORMAT_TABLE, names, ARRAY_SIZE(names));
    int error = printer ? 0 : -ENOMEM;

    for (size_t i = 0; error == 0 && i < activity->gpu_count; i++) {
        const struct gpu_activity *gpu = &activity->gpus[i];
        const struct cell cells[] = {
            {gpu->gpu < 0 ? CELL_NULL : CELL_INTEGER, .integer = gpu->gpu},
            {CELL_TEXT, .text = text_of(gpu->name ? gpu->name : "unknown")},
            {CELL_DURATION, .integer = gpu->busy_ns},
            {CELL_DURATION, .integer = gpu->end_ns - gpu->start_ns},
            {CELL_INTEGER, .integer = gpu->kernels},
        };

        error = printer_add(printer, cells);
    }
    return printer_close(printer, error);
}

static int print_activity(const struct activity *activity, FILE *out, struct problem *problem)
{
    fputc('\n', out);

    int error = print_gpus(activity, out);
    return error < 0 ? problem_set(problem, error, "%s", strerror(-error)) : 0;
}

static int print_work(sqlite3 *db, const struct overview *overview, FILE *out,
                      struct problem *problem)
{
    struct activity activity;
    int error = activity_measure(&activity, db, problem);

    if (error == 0 && activity.gpu_count == 0)
        fprintf(out, "%s\n", why_empty(overview));
    else if (error == 0)
        error = print_activity(&activity, out, problem);
    activity_release(&activity);
    return error;
}

static int print_section(sqlite3 *db, const char *sql, FILE *out, struct problem *problem)
{
    struct rows rows = {0};
    int error = query_rows(db, sql, &rows, problem);

    if (error == 0 && rows.count > 0) {
        fputc('\n', out);
        if ((error = rows_print(&rows, out, FORMAT_TABLE)) < 0)
            problem_set(problem, error, "%s", strerror(-error));
    }
    rows_release(&rows);
    return error;
}

int summary_print(const char *path, FILE *out, struct problem *problem)
{
    static const char *const sections[] = {
        summary_kernels_sql,
        summary_copies_sql,
        summary_losses_sql,
        summary_diagnostics_sql,
    };
    struct overview overview = {0};
    sqlite3 *db;
    int error = database_open_reader(path, &db, problem);

    if (error < 0)
        return error;
    error = query_each(db, summary_processes_sql, take_overview, &overview, problem);
    if (error == 0) {
        print_overview(&overview, path, out);
        error = print_work(db, &overview, out, problem);
    }
    for (size_t i = 0; error == 0 && i < ARRAY_SIZE(sections); i++)
        error = print_section(db, sections[i], out, problem);
    sqlite3_close(db);
    return error;
}
