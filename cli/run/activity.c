#include "cli/run/activity.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/query.h"
#include "summary_edges.sql.h"
#include "summary_gpus.sql.h"
#include "summary_work.sql.h"

/* The columns of summary_work.sql. */
enum {
    WORK_START,
    WORK_END,
    WORK_GPU
};

/* The columns of summary_gpus.sql. */
enum {
    GPU_NUMBER,
    GPU_NAME,
    GPU_KERNELS,
    GPU_BUSY
};

static struct gpu_activity *find_gpu(struct activity *activity, int64_t number)
{
    for (size_t i = 0; i < activity->gpu_count; i++) {
        if (activity->gpus[i].gpu == number)
            return &activity->gpus[i];
    }
    return NULL;
}

static int take_edges(void *context, sqlite3_stmt *row)
{
    struct activity *activity = context;

    activity->head_end_ns = sqlite3_column_int64(row, 0);
    activity->tail_start_ns = MAX(activity->head_end_ns, sqlite3_column_int64(row, 1));
    return 0;
}

static int take_work(void *context, sqlite3_stmt *row)
{
    struct activity *activity = context;
    int64_t start = sqlite3_column_int64(row, WORK_START);
    int64_t end = sqlite3_column_int64(row, WORK_END);
    int64_t number = sqlite3_column_int64(row, WORK_GPU);
    struct gpu_activity *gpu = find_gpu(activity, number);

    if (!gpu) {
        if (activity->gpu_count == ACTIVITY_MAX_GPUS)
            return -EOVERFLOW;
        gpu = &activity->gpus[activity->gpu_count++];
        *gpu = (struct gpu_activity){.gpu = number, .start_ns = start, .end_ns = start};
    }
    gpu->busy_ns += MAX(0, MIN(end, activity->head_end_ns) - MAX(start, gpu->end_ns));
    gpu->end_ns = MAX(end, gpu->end_ns);
    return 0;
}

static int take_gpu(void *context, sqlite3_stmt *row)
{
    struct gpu_activity *gpu = find_gpu(context, sqlite3_column_int64(row, GPU_NUMBER));
    const char *name = (const char *)sqlite3_column_text(row, GPU_NAME);

    if (!gpu)
        return 0;
    gpu->kernels = sqlite3_column_int64(row, GPU_KERNELS);
    gpu->busy_ns += sqlite3_column_int64(row, GPU_BUSY);
    if (name && !gpu->name)
        gpu->name = strdup(name);
    return 0;
}

static int compare_numbers(const void *a, const void *b)
{
    int64_t first = ((const struct gpu_activity *)a)->gpu;
    int64_t second = ((const struct gpu_activity *)b)->gpu;

    return (first > second) - (first < second);
}

int activity_measure(struct activity *activity, sqlite3 *db, struct problem *problem)
{
    memset(activity, 0, sizeof(*activity));

    int error = query_each(db, summary_edges_sql, take_edges, activity, problem);
    if (error == 0)
        error = query_between(db, summary_work_sql, INT64_MIN, activity->head_end_ns - 1, take_work,
                              activity, problem);
    if (error == 0)
        error = query_between(db, summary_work_sql, activity->tail_start_ns, INT64_MAX, take_work,
                              activity, problem);
    if (error < 0)
        return error;
    qsort(activity->gpus, activity->gpu_count, sizeof(activity->gpus[0]), compare_numbers);
    return query_between(db, summary_gpus_sql, activity->head_end_ns, INT64_MAX, take_gpu, activity,
                         problem);
}

void activity_release(struct activity *activity)
{
    for (size_t i = 0; i < activity->gpu_count; i++)
        free(activity->gpus[i].name);
}
