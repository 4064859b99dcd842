#include "cli/report/source.h"

#include <errno.h>
#include <stdlib.h>

#include "cli/progress.h"
#include "cli/reader.h"
#include "cli/report/private_copy.h"
#include "cli/report/wal_watch.h"

/* SQLite's instructions between two looks at the clock and the WAL: about a millisecond. */
#define STEPS_PER_LOOK 100000

struct source {
    const struct options *options;
    sqlite3 *db;
    sqlite3 *copy; /* or NULL */
    struct wal_watch watch;
    struct progress progress;
    bool gave_way;
    bool held; /* in one transaction, under one watch */
};

int source_open(const struct options *options, struct source **source, struct problem *problem)
{
    *source = calloc(1, sizeof(**source));
    if (!*source)
        return problem_set(problem, -ENOMEM, "%s", strerror(ENOMEM));
    (*source)->options = options;

    int error = reader_open(options, &(*source)->db, problem);
    if (error < 0) {
        free(*source);
        *source = NULL;
    }
    return error;
}

/* The last query's authorizer would refuse it. */
static bool transact(sqlite3 *db, const char *verb)
{
    sqlite3_set_authorizer(db, NULL, NULL);
    return sqlite3_exec(db, verb, NULL, NULL, NULL) == SQLITE_OK;
}

void source_hold(struct source *source)
{
    source->held = transact(source->db, "BEGIN");
    wal_watch_start(&source->watch, source->db);
}

static int on_steps(void *context)
{
    struct source *source = context;

    progress_show(&source->progress);
    source->gave_way = wal_watch_is_urgent(&source->watch);
    return source->gave_way;
}

/* A sink with no `take` gathers into the `struct rows` that is its context. */
static int fetch_watched(struct source *source, const char *sql, const struct row_sink *sink,
                         struct problem *problem)
{
    sqlite3 *db = source->copy ?: source->db;

    source->gave_way = false;
    source->progress = progress_start("reading");
    if (!source->held)
        wal_watch_start(&source->watch, db);
    sqlite3_progress_handler(db, STEPS_PER_LOOK, on_steps, source);

    int error = sink->take ? query_each(db, sql, sink->take, sink->context, problem)
                           : query_rows(db, sql, sink->context, problem);
    sqlite3_progress_handler(db, 0, NULL, NULL);
    progress_end(&source->progress);
    return error;
}

int source_each(struct source *source, const char *query, const struct parameter *parameters,
                const struct row_sink *sink, struct problem *problem)
{
    char *sql;
    int error = compose_query(query, source->options, parameters, &sql, problem);

    if (error < 0)
        return error;
    error = fetch_watched(source, sql, sink, problem);
    if (error < 0 && source->gave_way) {
        if (source->held)
            transact(source->db, "ROLLBACK");
        source->held = false;
        sink->forget(sink->context);
        error = private_copy_open(source->db, source->options, &source->copy, problem);
        if (error == 0)
            error = fetch_watched(source, sql, sink, problem);
    }
    sqlite3_free(sql);
    return error;
}

static void forget_rows(void *rows)
{
    rows_release(rows);
}

int source_fetch(struct source *source, const char *query, const struct parameter *parameters,
                 struct rows *rows, struct problem *problem)
{
    const struct row_sink sink = {.forget = forget_rows, .context = rows};

    return source_each(source, query, parameters, &sink, problem);
}

int source_glance(struct source *source, const char *query, const struct parameter *parameters,
                  struct rows *rows, struct problem *problem)
{
    char *sql;
    int error = compose_query(query, source->options, parameters, &sql, problem);

    if (error == 0)
        error = query_rows(source->db, sql, rows, problem);
    sqlite3_free(sql);
    return error;
}

void source_close(struct source *source)
{
    if (source) {
        sqlite3_close(source->copy);
        sqlite3_close(source->db);
    }
    free(source);
}
