#include "cli/top/view.h"

/* How long after its end a second's records have all arrived. */
#define SETTLING_NS NS_PER_S

int view_open(struct view *view, const struct options *options, struct problem *problem)
{
    /* The queries apply --gpu themselves: the usual filter searches all of the history. */
    view->filters = *options;
    view->filters.one_gpu = false;
    view->gpu = options->one_gpu ? (int64_t)options->gpu : -1;
    return source_open(&view->filters, &view->source, problem);
}

static void release_rows(struct view *view)
{
    rows_release(&view->gpus);
    rows_release(&view->processes);
    rows_release(&view->idle);
}

int view_update(struct view *view, struct problem *problem)
{
    int64_t now_ns = view->now_ns = wall_ns();
    const struct parameter parameters[] = {
        {"gpu", view->gpu},
        {"span", TOP_SPAN_NS},
        {"settled", now_ns - now_ns % NS_PER_S - SETTLING_NS},
        {0},
    };

    release_rows(view);

    int error = source_glance(view->source, "top_gpus", parameters, &view->gpus, problem);
    if (error == 0)
        error = source_glance(view->source, "top_processes", parameters, &view->processes, problem);
    if (error == 0 && view->processes.count == 0)
        error = source_glance(view->source, "top_idle", NULL, &view->idle, problem);
    if (error == 0)
        error = hottest_update(&view->hottest, view->source, view->gpu, now_ns, problem);
    return error;
}

void view_close(struct view *view)
{
    release_rows(view);
    hottest_release(&view->hottest);
    source_close(view->source);
}
