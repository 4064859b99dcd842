/*
 * Sums a slice's rows by process and category. GROUP BY would sort them all in a temporary file,
 * and an upsert for each costs more than writing it did. So sums are kept here, and go to a table
 * only when another process needs their slot.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "schema/slice_file.h"
#include "slice_finish.sql.h"

#define SUM_SLOTS 1024

static const char make_totals[] =
    "CREATE TEMP TABLE totals (category INTEGER, process_id INTEGER, records, oldest_ns, newest_ns,"
    "  max_duration_ns, PRIMARY KEY (category, process_id)) WITHOUT ROWID";

/* Each category's own view, since `timeline` would look up every row's name. */
static const char list_categories[] =
    "SELECT code, 'SELECT process_id, start_ns, end_ns - start_ns FROM ' || word ||"
    "  CASE WHEN word LIKE '%ch' THEN 'es' ELSE 's' END FROM words WHERE enum = 'Category'";

static const char add_sum[] =
    "INSERT INTO totals VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (category, process_id) DO UPDATE SET"
    "  records = records + ?3, oldest_ns = min(oldest_ns, ?4), newest_ns = max(newest_ns, ?5),"
    "  max_duration_ns = max(max_duration_ns, ?6)";

static const char count_and_commit[] =
    "SELECT (SELECT count(*) FROM process_rows), ifnull(sum(records), 0) FROM totals; COMMIT";

struct sum {
    int64_t process_id, records, oldest_ns, newest_ns, max_duration_ns;
};

struct summer {
    sqlite3_stmt *categories, *rows, *add;
    struct sum sums[SUM_SLOTS];
};

/* These return a status of SQLite's. */
static int flush(sqlite3_stmt *add, struct sum *sum)
{
    const int64_t values[] = {sum->process_id, sum->records, sum->oldest_ns, sum->newest_ns,
                              sum->max_duration_ns};

    if (sum->records == 0)
        return SQLITE_OK;
    sum->records = 0;
    for (int i = 0; i < (int)ARRAY_SIZE(values); i++)
        sqlite3_bind_int64(add, i + 2, values[i]);
    sqlite3_step(add);
    return sqlite3_reset(add);
}

/* A row that has not ended counts as an instant. */
static int sum_row(struct summer *summer)
{
    int64_t process_id = sqlite3_column_int64(summer->rows, 0);
    int64_t start_ns = sqlite3_column_int64(summer->rows, 1);
    int64_t duration_ns = sqlite3_column_int64(summer->rows, 2);
    int64_t end_ns = (int64_t)((uint64_t)start_ns + (uint64_t)duration_ns);
    struct sum *sum = &summer->sums[(uint64_t)process_id % SUM_SLOTS];
    int status = sum->process_id == process_id ? SQLITE_OK : flush(summer->add, sum);

    if (sum->records == 0)
        *sum = (struct sum){process_id, 0, start_ns, end_ns, duration_ns};
    sum->records++;
    sum->oldest_ns = MIN(sum->oldest_ns, start_ns);
    sum->newest_ns = MAX(sum->newest_ns, end_ns);
    sum->max_duration_ns = MAX(sum->max_duration_ns, duration_ns);
    return status;
}

static int sum_category(sqlite3 *db, struct summer *summer)
{
    const char *query = (const char *)sqlite3_column_text(summer->categories, 1);

    sqlite3_finalize(summer->rows);

    int status = sqlite3_prepare_v2(db, query, -1, &summer->rows, NULL);
    sqlite3_bind_int(summer->add, 1, sqlite3_column_int(summer->categories, 0));
    while (status == SQLITE_OK && sqlite3_step(summer->rows) == SQLITE_ROW)
        status = sum_row(summer);
    if (status == SQLITE_OK)
        status = sqlite3_reset(summer->rows);
    for (size_t i = 0; status == SQLITE_OK && i < SUM_SLOTS; i++)
        status = flush(summer->add, &summer->sums[i]);
    return status;
}

static int sum_categories(sqlite3 *db, struct summer *summer)
{
    int status = SQLITE_OK;

    if (sqlite3_exec(db, make_totals, NULL, NULL, NULL) ||
        sqlite3_prepare_v2(db, list_categories, -1, &summer->categories, NULL) ||
        sqlite3_prepare_v2(db, add_sum, -1, &summer->add, NULL))
        return SQLITE_ERROR;
    while (status == SQLITE_OK && sqlite3_step(summer->categories) == SQLITE_ROW)
        status = sum_category(db, summer);
    return status == SQLITE_OK ? sqlite3_reset(summer->categories) : status;
}

static int take_totals(void *context, UNUSED int count, char **values, UNUSED char **names)
{
    *(struct slice_totals *)context =
        (struct slice_totals){strtoll(values[0], NULL, 10), strtoll(values[1], NULL, 10)};
    return 0;
}

int slice_file_finish(struct slice_file *file, struct slice_totals *totals, struct problem *problem)
{
    sqlite3 *db = slice_file_db(file);
    struct summer summer = {0};
    int error = sum_categories(db, &summer) ? slice_file_fail(file, problem) : 0;

    sqlite3_finalize(summer.categories);
    sqlite3_finalize(summer.rows);
    sqlite3_finalize(summer.add);
    if (error == 0)
        error = slice_file_execute(file, slice_finish_sql, problem);
    if (error == 0 && sqlite3_exec(db, count_and_commit, take_totals, totals, NULL))
        return slice_file_fail(file, problem);
    return error;
}
