#include <errno.h>
#include <locale.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/standin/job/job.h"
#include "tests/standin/words.h"

#define MAX_DOMAINS 16
#define MAX_RANGES 4096

enum form {
    FORM_ASCII,
    FORM_WIDE,
    FORM_EX,
    FORM_EX_WIDE,
    FORM_REGISTERED,
};

/* The texts last only as long as the call, as a job's may. */
struct event {
    enum form form;
    nvtxDomainHandle_t domain;
    char *ascii;
    wchar_t *wide;
    nvtxEventAttributes_t attributes;
};

static _Atomic nvtxRangeId_t ranges[MAX_RANGES];

/* The process stays in the C locale, where the agent must still read wide strings. */
static wchar_t *widen(const struct step *step, const char *text)
{
    size_t size = strlen(text) + 1;
    wchar_t *wide = checked(calloc(size, sizeof(*wide)));
    locale_t previous = uselocale(checked(newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)));

    if (mbstowcs(wide, text, size) == (size_t)-1)
        step_fail(step, "a wide string must be written in UTF-8");
    freelocale(uselocale(previous));
    return wide;
}

static nvtxDomainHandle_t create_domain(const struct step *step, bool wide)
{
    void *name = wide ? (void *)widen(step, step->domain) : checked(strdup(step->domain));
    nvtxDomainHandle_t handle = wide ? nvtxDomainCreateW(name) : nvtxDomainCreateA(name);

    free(name);
    return handle;
}

static nvtxDomainHandle_t find_domain(const struct step *step, bool wide)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static const char *names[MAX_DOMAINS];
    static nvtxDomainHandle_t handles[MAX_DOMAINS];
    size_t i = 0;

    pthread_mutex_lock(&lock);
    while (names[i] && names[i] != step->domain) {
        if (++i == MAX_DOMAINS)
            step_fail(step, "too many domains");
    }
    if (!names[i]) {
        names[i] = step->domain;
        handles[i] = create_domain(step, wide);
    }
    pthread_mutex_unlock(&lock);
    return handles[i];
}

static struct event event_open(const struct step *step)
{
    static const char *const forms[] = {"ascii", "wide", "ex", "ex_wide", "registered"};
    struct event event = {
        .form = step_word(step, &(struct words){forms, ARRAY_SIZE(forms)}, step->form, FORM_ASCII),
        .attributes = {.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE},
    };
    bool wide = event.form == FORM_WIDE || event.form == FORM_EX_WIDE;

    if (step->domain)
        event.domain = find_domain(step, wide);
    if (!step->name)
        return event;
    if (wide) {
        event.attributes.messageType = NVTX_MESSAGE_TYPE_UNICODE;
        event.attributes.message.unicode = event.wide = widen(step, step->name);
        return event;
    }
    event.attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
    event.attributes.message.ascii = event.ascii = checked(strdup(step->name));
    if (event.form == FORM_REGISTERED) {
        event.attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
        event.attributes.message.registered = nvtxDomainRegisterStringA(event.domain, event.ascii);
        memset(event.ascii, '?', strlen(event.ascii));
    }
    return event;
}

/* Calls the variant of an NVTX function that the event's form and domain ask for. */
#define CALL_VARIANT(step, event, function)                                                       \
    ((step)->domain               ? nvtxDomain##function##Ex((event).domain, &(event).attributes) \
     : (event).form == FORM_ASCII ? nvtx##function##A((event).ascii)                              \
     : (event).form == FORM_WIDE  ? nvtx##function##W((event).wide)                               \
                                  : nvtx##function##Ex(&(event).attributes))

#define NVTX_COMMAND(name, call)                    \
    static void run_##name(const struct step *step) \
    {                                               \
        struct event event = event_open(step);      \
                                                    \
        WATCHING_ERRNO(&playjob_driver, call);      \
        clock_slip(step);                           \
        free(event.ascii);                          \
        free(event.wide);                           \
    }

#define RANGE ranges[(uint64_t)step->id % MAX_RANGES]

NVTX_COMMAND(mark, CALL_VARIANT(step, event, Mark))
NVTX_COMMAND(push, CALL_VARIANT(step, event, RangePush))
NVTX_COMMAND(pop, step->domain ? nvtxDomainRangePop(event.domain) : nvtxRangePop())
NVTX_COMMAND(range_start, RANGE = CALL_VARIANT(step, event, RangeStart))
NVTX_COMMAND(range_end,
             step->domain ? nvtxDomainRangeEnd(event.domain, RANGE) : nvtxRangeEnd(RANGE))

const struct command nvtx_commands[] = {
    {.name = "mark", .run = run_mark, .bare = "name"},
    {.name = "push", .run = run_push, .bare = "name"},
    {.name = "pop", .run = run_pop},
    {.name = "range_start", .run = run_range_start, .bare = "name"},
    {.name = "range_end", .run = run_range_end},
    {0},
};
