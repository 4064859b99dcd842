#include "schema/merge.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/hash.h"
#include "merge.sql.h"
#include "schema/slice_file.h"
#include "schema/slice_plan.h"

#define KNOWN_SLOTS 16384
#define NO_ROW 0 /* ids start at 1 */

static const char next_input[] =
    "DELETE FROM numbers; DELETE FROM outdated; DELETE FROM earlier;"
    "INSERT INTO earlier VALUES (ifnull((SELECT max(gpu) + 1 FROM gpu_rows), 0),"
    "  (SELECT max(rowid) FROM level_change_rows), (SELECT max(rowid) FROM diagnostic_rows))";

static const char drop_indexes[] =
    "DROP INDEX texts_by_value; DROP INDEX shapes_by_value; DROP INDEX origins_by_value;"
    "DROP INDEX callers_by_value; PRAGMA incremental_vacuum";

/* A row of `numbers` that was lately read. */
struct known {
    const struct slice_step *target;
    int64_t theirs, ours;
};

/* The table that each column refers to, or NULL. */
struct layout {
    int columns;
    const struct slice_step *targets[SLICE_MAX_COLUMNS];
};

struct merge {
    struct slice_file *file;
    sqlite3_stmt *find_number;
    const struct slice_step *processes, *gpus;
    struct known known[KNOWN_SLOTS];
    struct layout layouts[]; /* one for each step of the plan, made when needed */
};

int merge_open(struct slice_file *file, struct merge **result, struct problem *problem)
{
    static const char find[] = "SELECT ours FROM numbers WHERE target = ? AND theirs = ?";
    struct merge *merge = calloc(1, sizeof(*merge) + slice_plan_size * sizeof(struct layout));

    if (!merge)
        return problem_set(problem, -ENOMEM, "out of memory");
    merge->file = file;
    merge->processes = slice_plan_find("process_rows");
    merge->gpus = slice_plan_find("gpu_rows");

    int error = slice_file_execute(file, merge_sql, problem);
    if (error == 0 && sqlite3_prepare_v2(slice_file_db(file), find, -1, &merge->find_number, NULL))
        error = slice_file_fail(file, problem);
    if (error < 0)
        merge_close(merge);
    else
        *result = merge;
    return error;
}

void merge_close(struct merge *merge)
{
    if (merge)
        sqlite3_finalize(merge->find_number);
    free(merge);
}

int merge_next_input(struct merge *merge, struct problem *problem)
{
    memset(merge->known, 0, sizeof(merge->known));
    return slice_file_execute(merge->file, next_input, problem);
}

int merge_finish(struct merge *merge, struct problem *problem)
{
    return slice_file_execute(merge->file, drop_indexes, problem);
}

/* A row's own number is left for merge.sql. Returns whether it succeeded. */
static bool find_layout(struct merge *merge, const struct slice_step *step, struct layout *layout)
{
    static const char names[] = "SELECT name FROM pragma_table_info(?)";
    sqlite3_stmt *query = NULL;

    if (sqlite3_prepare_v2(slice_file_db(merge->file), names, -1, &query, NULL) == SQLITE_OK)
        sqlite3_bind_text(query, 1, step->table, -1, SQLITE_STATIC);
    while (layout->columns < SLICE_MAX_COLUMNS && sqlite3_step(query) == SQLITE_ROW) {
        const char *name = (const char *)sqlite3_column_text(query, 0);
        const struct slice_step *target = name ? slice_plan_find_target(name) : NULL;

        layout->targets[layout->columns++] = target == step ? NULL : target;
    }
    return sqlite3_finalize(query) == SQLITE_OK && layout->columns > 0;
}

/* The views show a name that is missing as NULL, but a process or a GPU must be there. */
static int look_up(struct merge *merge, struct known *known, struct problem *problem)
{
    sqlite3_stmt *query = merge->find_number;

    sqlite3_bind_text(query, 1, known->target->table, -1, SQLITE_STATIC);
    sqlite3_bind_int64(query, 2, known->theirs);

    bool found = sqlite3_step(query) == SQLITE_ROW;
    known->ours = found ? sqlite3_column_int64(query, 0) : NO_ROW;
    if (sqlite3_reset(query) != SQLITE_OK)
        return slice_file_fail(merge->file, problem);
    if (found || (known->target != merge->processes && known->target != merge->gpus))
        return 0;
    return problem_set(problem, -EUCLEAN, "a row is of %s %lld, which the database does not list",
                       known->target == merge->gpus ? "GPU" : "process", (long long)known->theirs);
}

static int renumber(struct merge *merge, const struct slice_step *target, int64_t *number,
                    struct problem *problem)
{
    struct known *known = &merge->known[hash_mix((uintptr_t)target << 32, *number) % KNOWN_SLOTS];
    int error = 0;

    if (known->target != target || known->theirs != *number) {
        *known = (struct known){.target = target, .theirs = *number};
        error = look_up(merge, known, problem);
    }
    *number = known->ours;
    return error;
}

/* A negative number is the rollups' unknown GPU. */
static int add_renumbered(struct merge *merge, const struct layout *layout,
                          struct slice_piece piece, struct problem *problem)
{
    int64_t *numbers = calloc(piece.values, sizeof(*numbers));
    int error = numbers ? 0 : problem_set(problem, -ENOMEM, "out of memory");

    for (size_t i = 0; numbers && error == 0 && i < piece.values; i++) {
        const struct slice_step *target = layout->targets[i % layout->columns];

        numbers[i] = piece.numbers[i];
        if (target && piece.types[i] == SQLITE_INTEGER && numbers[i] >= 0)
            error = renumber(merge, target, &numbers[i], problem);
    }
    piece.numbers = numbers;
    if (error == 0)
        error = slice_file_add(merge->file, &piece, problem);
    free(numbers);
    return error;
}

int merge_add(void *context, const struct slice_piece *piece, struct problem *problem)
{
    struct merge *merge = context;
    const struct slice_step *step = slice_plan_find(piece->table);

    if (!step || piece->values == 0)
        return slice_file_add(merge->file, piece, problem);

    struct layout *layout = &merge->layouts[step - slice_plan];
    if (layout->columns == 0 && !find_layout(merge, step, layout))
        return slice_file_fail(merge->file, problem);
    return add_renumbered(merge, layout, *piece, problem);
}
