#include "collectord/sampler.h"

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PERIOD_NS NS_PER_S
#define HUNG_AFTER_NS (3 * NS_PER_S)
#define STOP_WAIT_NS (200 * NS_PER_MS)

struct sampler {
    pthread_t thread;
    struct mailbox *mailbox;
    void (*begun)(void *context);
    void *context;

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t stop_asked;
    bool stopping;
    const char *call; /* the one in progress, or NULL */
    int64_t call_start_ns;
    struct sampler_status status;
};

static struct timespec timespec_of(int64_t ns)
{
    return (struct timespec){ns / NS_PER_S, ns % NS_PER_S};
}

static void on_calling(void *context, const char *function)
{
    struct sampler *sampler = context;

    pthread_mutex_lock(&sampler->mutex);
    sampler->call = function;
    sampler->call_start_ns = monotonic_ns();
    pthread_mutex_unlock(&sampler->mutex);
}

static void on_failed(void *context, const struct problem *problem)
{
    struct sampler *sampler = context;
    struct sampler_status *status = &sampler->status;

    warnx("NVML: %s", problem->message);
    pthread_mutex_lock(&sampler->mutex);
    if (status->fault_count < SAMPLER_FAULTS_KEPT)
        status->faults[status->fault_count] = *problem;
    status->fault_count++;
    pthread_mutex_unlock(&sampler->mutex);
}

static void publish(struct sampler *sampler, enum sampler_state state,
                    const struct gpu_sample *samples, size_t count)
{
    pthread_mutex_lock(&sampler->mutex);
    if (!sampler->stopping && count > 0)
        mailbox_post_samples(sampler->mailbox, samples, count);
    if (!sampler->stopping && sampler->status.state == SAMPLER_STARTING)
        sampler->begun(sampler->context);
    sampler->status.state = state;
    sampler->status.gpus = count;
    memcpy(sampler->status.latest, samples, count * sizeof(*samples));
    pthread_mutex_unlock(&sampler->mutex);
}

/* Returns false if the sampler is stopped first. */
static bool sleep_until(struct sampler *sampler, int64_t deadline_ns)
{
    struct timespec deadline = timespec_of(deadline_ns);
    int error = 0;

    pthread_mutex_lock(&sampler->mutex);
    while (!sampler->stopping && error == 0)
        error = pthread_cond_timedwait(&sampler->stop_asked, &sampler->mutex, &deadline);

    bool going = !sampler->stopping;
    pthread_mutex_unlock(&sampler->mutex);
    return going;
}

static void *sampler_main(void *context)
{
    struct sampler *sampler = context;
    struct gpu_sample samples[NVML_MAX_GPUS];
    struct nvml *nvml = nvml_open(&(struct nvml_observer){on_calling, on_failed, sampler});
    int64_t due_ns = monotonic_ns();

    if (!nvml) {
        publish(sampler, SAMPLER_ABSENT, samples, 0);
        return NULL;
    }
    do {
        publish(sampler, SAMPLER_RUNNING, samples, nvml_read(nvml, samples));
        /* Rounds that a slow call has overrun are not made up for. */
        due_ns += ((monotonic_ns() - due_ns) / PERIOD_NS + 1) * PERIOD_NS;
    } while (sleep_until(sampler, due_ns));
    nvml_free(nvml);
    return NULL;
}

static void sampler_free(struct sampler *sampler)
{
    pthread_cond_destroy(&sampler->stop_asked);
    pthread_mutex_destroy(&sampler->mutex);
    free(sampler);
}

int sampler_start(struct mailbox *mailbox, void (*begun)(void *context), void *context,
                  struct sampler **result, struct problem *problem)
{
    struct sampler *sampler = calloc(1, sizeof(*sampler));
    pthread_condattr_t monotonic;

    if (!sampler)
        return problem_set(problem, -ENOMEM, "cannot start sampling: out of memory");
    sampler->mailbox = mailbox;
    sampler->begun = begun;
    sampler->context = context;
    sampler->status.state = SAMPLER_STARTING;
    pthread_mutex_init(&sampler->mutex, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&sampler->stop_asked, &monotonic);
    pthread_condattr_destroy(&monotonic);

    int error = pthread_create(&sampler->thread, NULL, sampler_main, sampler);
    if (error != 0) {
        sampler_free(sampler);
        return problem_set(problem, -error, "cannot start sampling: %s", strerror(error));
    }
    *result = sampler;
    return 0;
}

bool sampler_is_starting(struct sampler *sampler)
{
    if (!sampler)
        return false;
    pthread_mutex_lock(&sampler->mutex);

    bool starting = sampler->status.state == SAMPLER_STARTING;
    pthread_mutex_unlock(&sampler->mutex);
    return starting;
}

void sampler_read_status(struct sampler *sampler, struct sampler_status *status)
{
    if (!sampler) {
        *status = (struct sampler_status){.state = SAMPLER_OFF};
        return;
    }
    pthread_mutex_lock(&sampler->mutex);
    *status = sampler->status;
    if (sampler->call && monotonic_ns() - sampler->call_start_ns > HUNG_AFTER_NS) {
        status->hung_call = sampler->call;
        status->gpus = 0; /* the readings are stale */
    }
    pthread_mutex_unlock(&sampler->mutex);
}

static void exit_at_once(int status, UNUSED void *context)
{
    _exit(status);
}

void sampler_stop(struct sampler *sampler)
{
    struct timespec deadline = timespec_of(wall_ns() + STOP_WAIT_NS);

    if (!sampler)
        return;
    pthread_mutex_lock(&sampler->mutex);
    sampler->stopping = true;
    pthread_cond_signal(&sampler->stop_asked);
    pthread_mutex_unlock(&sampler->mutex);
    if (pthread_timedjoin_np(sampler->thread, NULL, &deadline) == 0) {
        sampler_free(sampler);
    } else {
        pthread_detach(sampler->thread);
        on_exit(exit_at_once, NULL);
    }
}
