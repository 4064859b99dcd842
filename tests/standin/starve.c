/*
 * Preloaded into a job, it refuses memory or threads to the agent, and to nobody else.
 *
 * STARVE_MEMORY and STARVE_THREADS are "N", to refuse the Nth request, or "N+", to refuse every one
 * from the Nth on. The first refusal prints "starved".
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/util.h"

/* A loop that allocates counts this many times at most, which keeps a sweep over N short. */
#define RUN_MAX 20

struct supply {
    const char *variable;
    atomic_long requests;
};

static struct supply memory = {.variable = "STARVE_MEMORY"};
static struct supply threads = {.variable = "STARVE_THREADS"};

static bool is_agent(const void *caller)
{
    Dl_info found;

    return dladdr(caller, &found) && strstr(found.dli_fname, "libwarpline-agent");
}

static bool is_counted(const void *caller)
{
    static _Thread_local const void *last_caller;
    static _Thread_local int run;

    run = caller == last_caller ? run + 1 : 0;
    last_caller = caller;
    return run < RUN_MAX;
}

static bool refuses(struct supply *supply, const void *caller)
{
    static atomic_bool told;
    const char *setting = getenv(supply->variable);
    char *rest;

    if (!setting || !is_agent(caller))
        return false;

    long nth = strtol(setting, &rest, 10);
    bool counted = is_counted(caller);
    long request = counted ? ++supply->requests : supply->requests;
    if (*rest == '+' ? request < nth : request != nth || !counted)
        return false;
    if (!atomic_exchange(&told, true) && write(STDOUT_FILENO, "starved\n", strlen("starved\n")) < 0)
        abort();
    errno = ENOMEM;
    return true;
}

/* Calls the function that this library hides, unless the request is refused. */
#define UNLESS_REFUSED(supply, refusal, function, ...)              \
    static __typeof__(function) *_Atomic real;                      \
    if (!real)                                                      \
        real = (__typeof__(function) *)dlsym(RTLD_NEXT, #function); \
    return refuses(&(supply), __builtin_return_address(0)) ? (refusal) : real(__VA_ARGS__)

EXPORTED void *malloc(size_t size)
{
    UNLESS_REFUSED(memory, NULL, malloc, size);
}

EXPORTED void *calloc(size_t nmemb, size_t size)
{
    UNLESS_REFUSED(memory, NULL, calloc, nmemb, size);
}

EXPORTED void *realloc(void *ptr, size_t size)
{
    UNLESS_REFUSED(memory, NULL, realloc, ptr, size);
}

EXPORTED int pthread_create(pthread_t *newthread, const pthread_attr_t *attr,
                            void *(*start_routine)(void *), void *arg)
{
    UNLESS_REFUSED(threads, EAGAIN, pthread_create, newthread, attr, start_routine, arg);
}
