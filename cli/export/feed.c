#include "cli/export/feed.h"

#include <errno.h>
#include <sys/param.h>

struct taker {
    struct feed *feed;
    query_row_fn *take;
    void *context;
    int error;
};

static int take_row(void *context, sqlite3_stmt *row)
{
    struct taker *taker = context;

    taker->error = taker->feed->moved ? -EAGAIN : taker->take(taker->context, row);
    return taker->error;
}

static void note_move(void *context)
{
    const struct taker *taker = context;

    taker->feed->moved = true;
}

int feed_each(struct feed *feed, const char *query, query_row_fn *take, void *context)
{
    const struct parameter parameters[] = {{"base", feed->base_ns}, {"last", feed->last_ns}, {0}};
    struct taker taker = {.feed = feed, .take = take, .context = context};
    struct problem cause;
    int error = source_each(feed->source, query, parameters,
                            &(struct row_sink){take_row, note_move, &taker}, &cause);

    if (error == 0 || taker.error < 0)
        return feed->moved ? -EAGAIN : error;
    *feed->problem = cause;
    feed->moved = false; /* the move itself may be what failed */
    return error;
}

struct gatherer {
    struct feed *feed;
    struct rows *rows;
};

static int gather_row(void *context, sqlite3_stmt *row)
{
    const struct gatherer *gatherer = context;

    if ((!gatherer->rows->names && rows_name_columns(gatherer->rows, row) < 0) ||
        rows_add(gatherer->rows, row) < 0)
        return problem_set(gatherer->feed->problem, -ENOMEM, "%s", strerror(ENOMEM));
    return 0;
}

int feed_fetch(struct feed *feed, const char *query, struct rows *rows)
{
    return feed_each(feed, query, gather_row, &(struct gatherer){feed, rows});
}

int feed_cannot_write(struct feed *feed, const char *name, int error)
{
    return problem_set(feed->problem, error, "cannot write %s: %s", name, strerror(-error));
}

static void refuse(void *problem, const char *reason)
{
    problem_set(problem, -ESRCH, "%s", reason);
}

static int take_extent(struct feed *feed, const struct rows *extent, int64_t unit_ns)
{
    if (rows_integer(extent, 0, "processes") == 0)
        return caveats_tell_why_empty(feed->source, false, "no process matches the filters", refuse,
                                      feed->problem, feed->problem)
                   ?: -ESRCH;

    feed->first_ns = rows_integer(extent, 0, "first_ns");
    feed->last_ns = rows_integer(extent, 0, "last_ns");
    feed->calls_from_ns =
        MAX(rows_integer(extent, 0, "first_call_ns") ?: INT64_MAX, feed->options->since_ns);

    /* Nsight Systems' rules skip work that starts at 0. */
    int64_t from_ns =
        feed->first_ns ?: MAX(rows_integer(extent, 0, "started_ns"), feed->options->since_ns);
    feed->base_ns = (MAX(from_ns, 1) - 1) / unit_ns * unit_ns;
    return 0;
}

static int write_once(struct feed *feed, const struct feed_writer *writer)
{
    struct rows extent = {0};

    feed->moved = false;

    int error = feed_fetch(feed, "export_extent", &extent);
    if (error == 0)
        error = take_extent(feed, &extent, writer->base_unit_ns);
    rows_release(&extent);
    return error < 0 ? error : writer->write(feed, writer->context);
}

static int tell_missing(struct feed *feed)
{
    int error = caveats_tell(feed->source, caveat_say, NULL, feed->problem);

    if (error < 0 || feed->first_ns)
        return error;
    return caveats_tell_why_empty(feed->source, false, "there are no records to export", caveat_say,
                                  NULL, feed->problem);
}

int feed_run(const struct options *options, const struct feed_writer *writer,
             struct problem *problem)
{
    struct feed feed = {.options = options, .problem = problem};
    int error = source_open(options, &feed.source, problem);

    if (error < 0)
        return error;
    source_hold(feed.source);
    error = write_once(&feed, writer);
    if (feed.moved)
        error = write_once(&feed, writer);
    if (error == 0)
        error = tell_missing(&feed);
    source_close(feed.source);
    return error;
}
