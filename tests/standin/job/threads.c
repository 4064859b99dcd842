#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/standin/job/job.h"

#define MAX_NUMBERED_THREADS 64
#define MAX_THREADS 1024

struct worker {
    pthread_t thread;
    sem_t idle, given;
    struct step step; /* no command: time to end */
};

/* Only the main thread uses these. The numbered workers come first. */
static struct worker *workers[MAX_THREADS];

static void run_repeats(const struct step *step)
{
    int64_t began_ns = wall_ns();

    clock_await(step);
    for (int64_t i = 0; i < step->repeat; i++) {
        if (step->every)
            clock_wait_until(began_ns + i * step->every);
        step->command->run(step);
    }
}

static void take(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static void *worker_run(void *argument)
{
    struct worker *worker = argument;

    for (take(&worker->given); worker->step.command; take(&worker->given)) {
        run_repeats(&worker->step);
        sem_post(&worker->idle);
    }
    return NULL;
}

static struct worker *worker_give(size_t index, const struct step *step)
{
    struct worker *worker = workers[index];

    if (!worker) {
        worker = workers[index] = checked(calloc(1, sizeof(*worker)));
        sem_init(&worker->idle, 0, 1);
        sem_init(&worker->given, 0, 0);
        if (pthread_create(&worker->thread, NULL, worker_run, worker) != 0)
            step_fail(step, "cannot start a thread");
    }
    take(&worker->idle);
    worker->step = *step;
    sem_post(&worker->given);
    return worker;
}

static void end_workers(size_t first)
{
    for (size_t i = first; i < MAX_THREADS; i++) {
        if (!workers[i])
            continue;
        pthread_join(worker_give(i, &(struct step){0})->thread, NULL);
        free(workers[i]);
        workers[i] = NULL;
    }
}

void threads_join(void)
{
    end_workers(0);
}

void threads_dispatch(const struct step *step)
{
    if ((uint64_t)step->thread >= MAX_NUMBERED_THREADS ||
        (uint64_t)step->threads > MAX_THREADS - MAX_NUMBERED_THREADS)
        step_fail(step, "too many threads");

    if (step->threads) {
        for (int64_t i = 0; i < step->threads; i++)
            worker_give(MAX_NUMBERED_THREADS + i, step);
        if (!step->async)
            end_workers(MAX_NUMBERED_THREADS);
    } else if (step->thread) {
        struct worker *worker = worker_give(step->thread, step);

        if (!step->async) {
            take(&worker->idle);
            sem_post(&worker->idle);
        }
    } else {
        run_repeats(step);
    }
}

static void run_join(const struct step *step)
{
    if (step->thread || step->threads)
        step_fail(step, "only the main thread joins");
    threads_join();
}

static void run_tid(UNUSED const struct step *step)
{
    printf("tid %d\n", gettid());
}

const struct command thread_commands[] = {
    {.name = "join", .run = run_join},
    {.name = "tid", .run = run_tid},
    {0},
};
