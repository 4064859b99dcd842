#include "collectord/symbol.h"

#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares its own */
#include <libiberty/demangle.h>

#define OVERRUN_SIGNAL SIGVTALRM

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

enum outcome {
    OUTCOME_DONE,
    OUTCOME_INVALID,
    OUTCOME_TOO_LONG,
    OUTCOME_TOO_SLOW
};

struct output {
    char *text;
    size_t size, capacity;
};

/* A short name can take exponential room or time. The demangler holds no heap, so we jump out. */
static _Thread_local sigjmp_buf way_out;
static _Thread_local volatile sig_atomic_t inside;

static _Thread_local struct {
    int64_t second;
    int count;
} overruns;

static void on_overrun(UNUSED int number)
{
    if (inside)
        siglongjmp(way_out, OUTCOME_TOO_SLOW);
}

static void append(const char *piece, size_t size, void *context)
{
    struct output *output = context;

    if (size > output->capacity - output->size)
        siglongjmp(way_out, OUTCOME_TOO_LONG);
    memcpy(output->text + output->size, piece, size);
    output->size += size;
}

static enum outcome run_demangler(const char *mangled, struct output *output)
{
    switch (sigsetjmp(way_out, true)) {
    case OUTCOME_TOO_LONG:
        return OUTCOME_TOO_LONG;
    case OUTCOME_TOO_SLOW:
        return OUTCOME_TOO_SLOW;
    default:
        inside = true;
        return cplus_demangle_v3_callback(mangled, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
                                          append, output)
                   ? OUTCOME_DONE
                   : OUTCOME_INVALID;
    }
}

/* It counts this thread's CPU time, so a busy node does not set it off. */
static bool start_alarm(timer_t *alarm)
{
    const struct timespec limit = {.tv_nsec = DEMANGLE_MAX_NS};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = OVERRUN_SIGNAL};
    sigset_t signals;

    event.sigev_notify_thread_id = gettid();
    sigemptyset(&signals);
    sigaddset(&signals, OVERRUN_SIGNAL);
    sigaction(OVERRUN_SIGNAL, &(struct sigaction){.sa_handler = on_overrun}, NULL);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, alarm) < 0)
        return false;
    timer_settime(*alarm, 0, &(struct itimerspec){limit, limit}, NULL);
    return true;
}

static enum outcome demangle(const char *mangled, struct output *output)
{
    int64_t second = monotonic_ns() / NS_PER_S;
    timer_t alarm;

    if (second != overruns.second)
        overruns.count = 0;
    overruns.second = second;
    if (overruns.count >= OVERRUNS_MAX_PER_S || !start_alarm(&alarm))
        return OUTCOME_TOO_SLOW;

    enum outcome outcome = run_demangler(mangled, output);
    inside = false;
    timer_delete(alarm);
    overruns.count += outcome == OUTCOME_TOO_SLOW;
    return outcome;
}

static bool can_demangle(const char *mangled)
{
    return strncmp(mangled, "_Z", 2) == 0 && strlen(mangled) <= MANGLED_MAX_SIZE;
}

char *symbol_demangle(const char *mangled)
{
    char text[DEMANGLED_MAX_SIZE];
    struct output output = {.text = text, .capacity = sizeof(text)};

    if (!can_demangle(mangled) || demangle(mangled, &output) != OUTCOME_DONE)
        return NULL;
    return strndup(text, output.size);
}

/* The part of a name that leads to the function's own identifier, or NULL. */
static const struct demangle_component *inner_part(const struct demangle_component *part)
{
    switch (part->type) {
    case DEMANGLE_COMPONENT_QUAL_NAME:
    case DEMANGLE_COMPONENT_LOCAL_NAME:
        return part->u.s_binary.right;
    case DEMANGLE_COMPONENT_TYPED_NAME:
    case DEMANGLE_COMPONENT_TEMPLATE:
    case DEMANGLE_COMPONENT_TAGGED_NAME:
        return part->u.s_binary.left;
    default:
        return NULL;
    }
}

char *symbol_short_name(const char *mangled)
{
    char unwritten;
    struct output no_room = {.text = &unwritten};
    void *memory = NULL;

    /* The parser below holds heap and cannot be cut short, so first see that parsing is quick. */
    if (!can_demangle(mangled) || demangle(mangled, &no_room) == OUTCOME_TOO_SLOW)
        return NULL;

    const struct demangle_component *part =
        cplus_demangle_v3_components(mangled, DMGL_NO_RECURSE_LIMIT, &memory);
    while (part && part->type != DEMANGLE_COMPONENT_NAME)
        part = inner_part(part);

    char *name = part ? strndup(part->u.s_name.s, part->u.s_name.len) : NULL;
    free(memory);
    return name;
}
