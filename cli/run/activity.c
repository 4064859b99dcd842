#include "cli/run/activity.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "cli/query.h"
#include "common/hash.h"
#include "summary_gpus.sql.h"
#include "summary_work.sql.h"

/* The columns of summary_work.sql. */
enum {
    WORK_START,
    WORK_END,
    WORK_GPU,
    WORK_KERNEL
};

static int64_t add_saturating(int64_t a, int64_t b)
{
    int64_t sum;

    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

static struct gpu_activity *find_gpu(struct activity *activity, int64_t number)
{
    for (size_t i = 0; i < activity->gpu_count; i++) {
        if (activity->gpus[i].gpu == number)
            return &activity->gpus[i];
    }
    return NULL;
}

/* By hash first, since names share long prefixes. */
static int compare_names(const void *a, const void *b)
{
    const struct kernel_activity *first = a;
    const struct kernel_activity *second = b;

    if (first->hash != second->hash)
        return first->hash < second->hash ? -1 : 1;
    return strcmp(first->name, second->name);
}

static struct kernel_activity *find_or_add_kernel(struct activity *activity, const char *name)
{
    size_t size = strlen(name) + 1;
    struct kernel_activity key = {.name = name, .hash = hash_bytes(0, name, size)};
    struct kernel_activity **found = tfind(&key, &activity->kernels, compare_names);

    if (found)
        return *found;

    struct kernel_activity *kernel = malloc(sizeof(*kernel) + size);
    if (!kernel)
        return NULL;
    *kernel = (struct kernel_activity){.name = memcpy(kernel + 1, name, size), .hash = key.hash};
    found = tsearch(kernel, &activity->kernels, compare_names);
    if (!found) {
        free(kernel);
        return NULL;
    }
    return *found;
}

static int count_kernel(struct activity *activity, const char *name, int64_t duration_ns)
{
    struct kernel_activity *kernel = find_or_add_kernel(activity, name);

    if (!kernel)
        return -ENOMEM;
    kernel->calls++;
    kernel->total_ns = add_saturating(kernel->total_ns, duration_ns);
    activity->kernel_ns = add_saturating(activity->kernel_ns, duration_ns);
    return 0;
}

static int take_work(void *context, sqlite3_stmt *row)
{
    struct activity *activity = context;
    int64_t start = sqlite3_column_int64(row, WORK_START);
    int64_t end = sqlite3_column_int64(row, WORK_END);
    int64_t number = sqlite3_column_int64(row, WORK_GPU);
    const char *kernel = (const char *)sqlite3_column_text(row, WORK_KERNEL);
    struct gpu_activity *gpu = find_gpu(activity, number);

    if (!gpu) {
        if (activity->gpu_count == ACTIVITY_MAX_GPUS)
            return -EOVERFLOW;
        gpu = &activity->gpus[activity->gpu_count++];
        *gpu = (struct gpu_activity){.gpu = number, .start_ns = start, .end_ns = start};
    }
    if (end > gpu->end_ns) {
        gpu->busy_ns += end - (start > gpu->end_ns ? start : gpu->end_ns);
        gpu->end_ns = end;
    }
    if (!kernel)
        return 0;
    gpu->kernels++;
    return count_kernel(activity, kernel, end - start);
}

static int take_gpu_name(void *context, sqlite3_stmt *row)
{
    struct gpu_activity *gpu = find_gpu(context, sqlite3_column_int64(row, 0));
    const char *name = (const char *)sqlite3_column_text(row, 1);

    if (gpu && name && !gpu->name)
        gpu->name = strdup(name);
    return 0;
}

static void rank_kernel(const void *node, VISIT visit, void *context)
{
    const struct kernel_activity *kernel = *(struct kernel_activity *const *)node;
    struct activity *activity = context;
    size_t place = activity->top_count;

    if (visit != postorder && visit != leaf)
        return;
    if (activity->top_count < ACTIVITY_TOP_KERNELS)
        activity->top_count++;
    for (; place > 0 && activity->top[place - 1].total_ns < kernel->total_ns; place--) {
        if (place < ACTIVITY_TOP_KERNELS)
            activity->top[place] = activity->top[place - 1];
    }
    if (place < ACTIVITY_TOP_KERNELS)
        activity->top[place] = *kernel;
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

    int error = query_each(db, summary_work_sql, take_work, activity, problem);
    if (error < 0)
        return error;
    twalk_r(activity->kernels, rank_kernel, activity);
    qsort(activity->gpus, activity->gpu_count, sizeof(activity->gpus[0]), compare_numbers);
    return query_each(db, summary_gpus_sql, take_gpu_name, activity, problem);
}

void activity_release(struct activity *activity)
{
    for (size_t i = 0; i < activity->gpu_count; i++)
        free(activity->gpus[i].name);
    tdestroy(activity->kernels, free);
}
