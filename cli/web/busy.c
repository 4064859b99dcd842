#include "cli/web/busy.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

static struct busy_gpu *find_gpu(struct busy *busy, int64_t gpu)
{
    for (size_t i = 0; i < busy->count; i++)
        if (busy->gpus[i].gpu == gpu)
            return &busy->gpus[i];
    if (busy->count == BUSY_GPUS_MAX)
        return NULL;
    busy->gpus[busy->count].gpu = gpu;
    return &busy->gpus[busy->count++];
}

static void double_steps(struct busy *busy)
{
    for (size_t i = 0; i < busy->count; i++) {
        int64_t *steps = busy->gpus[i].busy_ns;

        for (size_t step = 0; step < BUSY_STEPS / 2; step++)
            steps[step] = steps[2 * step] + steps[2 * step + 1];
        memset(steps + BUSY_STEPS / 2, 0, BUSY_STEPS / 2 * sizeof(*steps));
    }
    busy->shift++;
}

void busy_add(struct busy *busy, int64_t gpu, int64_t start_ns, int64_t end_ns)
{
    struct busy_gpu *own = find_gpu(busy, gpu);

    if (!own || end_ns <= own->until_ns)
        return;
    while (end_ns >> busy->shift >= BUSY_STEPS)
        double_steps(busy);
    for (int64_t at_ns = MAX(start_ns, own->until_ns); at_ns < end_ns;) {
        int64_t left_in_step_ns = busy_step_ns(busy) - at_ns % busy_step_ns(busy);
        int64_t part_ns = MIN(end_ns - at_ns, left_in_step_ns);

        own->busy_ns[at_ns >> busy->shift] += part_ns;
        at_ns += part_ns;
    }
    own->until_ns = end_ns;
}

void busy_write(const struct busy *busy, FILE *out)
{
    size_t written = 0;

    fputc('[', out);
    for (const struct busy_gpu *own = busy->gpus; own < busy->gpus + busy->count; own++)
        for (int64_t step = 0; step < BUSY_STEPS; step++)
            if (own->busy_ns[step] > 0)
                fprintf(out,
                        "%s{\"gpu\":%" PRId64 ",\"from_ns\":%" PRId64 ",\"busy_ns\":%" PRId64 "}",
                        written++ ? ",\n" : "", own->gpu, step << busy->shift, own->busy_ns[step]);
    fputc(']', out);
}
