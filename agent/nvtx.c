#include "agent/nvtx.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/kept.h"
#include "agent/lanes.h"
#include "agent/notes.h"
#include "proto/frame.h"

#define INJECTION_VARIABLE "NVTX_INJECTION64_PATH"
#define UTF8_MAX_BYTES 4

/* A domain's handle is the address of its entry here. Entry 0 is the default domain. */
static _Atomic(const char *) domains[NVTX_DOMAINS_MAX];

/* An event's name as the job gave it. At most one is set. */
struct message {
    const char *narrow;
    const wchar_t *wide;
};

static size_t encode_utf8(uint32_t code, char *out)
{
    static const uint8_t lead[] = {0x00, 0xc0, 0xe0, 0xf0};

    if (code > 0x10ffff)
        code = 0xfffd;

    size_t size = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)(lead[size - 1] | code);
    return size;
}

/* The length of the message in UTF-8, which is written to `out` with a NUL if that is not NULL. */
static size_t message_copy(struct message message, char *out)
{
    char scratch[UTF8_MAX_BYTES];
    size_t length = 0;

    if (message.narrow) {
        length = strnlen(message.narrow, TEXT_MAX_SIZE);
        if (out)
            memcpy(out, message.narrow, length);
    }
    for (; message.wide && *message.wide && length + UTF8_MAX_BYTES <= TEXT_MAX_SIZE;
         message.wide++)
        length += encode_utf8(*message.wide, out ? out + length : scratch);
    if (out)
        out[length] = '\0';
    return length;
}

static const char *message_keep(struct message message)
{
    int saved_errno = errno;
    char *narrow = message.wide ? malloc(message_copy(message, NULL) + 1) : NULL;

    if (narrow)
        message_copy(message, narrow);

    const char *kept = keep_text(narrow ? narrow : message.narrow);
    free(narrow);
    errno = saved_errno;
    return kept;
}

static struct message message_of(const nvtxEventAttributes_t *attributes)
{
    if (!attributes || attributes->size < offsetof(nvtxEventAttributes_t, message) + sizeof(void *))
        return (struct message){0};
    switch (attributes->messageType) {
    case NVTX_MESSAGE_TYPE_ASCII:
        return (struct message){.narrow = attributes->message.ascii};
    case NVTX_MESSAGE_TYPE_UNICODE:
        return (struct message){.wide = attributes->message.unicode};
    case NVTX_MESSAGE_TYPE_REGISTERED:
        return (struct message){.narrow = (const char *)attributes->message.registered};
    default:
        return (struct message){0};
    }
}

/* A handle from a copy of NVTX that has another tool, or none, counts as the default domain. */
static size_t domain_number(nvtxDomainHandle_t handle)
{
    size_t number = ((uintptr_t)handle - (uintptr_t)domains) / sizeof(domains[0]);

    return number < NVTX_DOMAINS_MAX ? number : 0;
}

static nvtxDomainHandle_t domain_create(struct message message)
{
    const char *name = message_keep(message);

    for (size_t i = 1; name && i < NVTX_DOMAINS_MAX; i++) {
        const char *known = NULL;

        if (atomic_compare_exchange_strong(&domains[i], &known, name) || known == name)
            return (nvtxDomainHandle_t)&domains[i];
    }
    return NULL;
}

/* A range's id is its start time, made unique, so that ending it needs no table. */
static int64_t unique_time(void)
{
    static _Atomic int64_t latest;
    int64_t now = wall_ns();
    int64_t seen = atomic_load(&latest);
    int64_t time;

    do
        time = now <= seen && seen - now < NS_PER_S ? seen + 1 : now;
    while (!atomic_compare_exchange_weak(&latest, &seen, time));
    return time;
}

/* Returns the event's time, or 0 if it was not recorded. */
static int64_t record_start(Wl__NvtxKind kind, size_t domain, struct message message)
{
    int saved_errno = errno;
    struct lane *lane = lane_get();
    size_t size = offsetof(struct nvtx_start_event, name) + message_copy(message, NULL) + 1;
    struct nvtx_start_event *event = lane_reserve(lane, EVENT_NVTX_START, size);
    int64_t time = 0;

    if (event) {
        message_copy(message, event->name);
        event->has_name = message.narrow || message.wide;
        event->kind = kind;
        event->domain = atomic_load(&domains[domain]);
        event->depth = lane->nvtx_depth[domain];
        event->time_ns = time = kind == WL__NVTX_KIND__NVTX_KIND_RANGE ? unique_time() : wall_ns();
        lane_commit(lane, &event->header);
    } else {
        lanes_count_dropped(WL__CATEGORY__CATEGORY_NVTX_RANGE);
    }
    errno = saved_errno;
    return time;
}

static void mark(nvtxDomainHandle_t domain, struct message message)
{
    if (lanes_are_open())
        record_start(WL__NVTX_KIND__NVTX_KIND_MARK, domain_number(domain), message);
}

static nvtxRangeId_t range_start(nvtxDomainHandle_t domain, struct message message)
{
    if (!lanes_are_open())
        return 0;
    return record_start(WL__NVTX_KIND__NVTX_KIND_RANGE, domain_number(domain), message);
}

static void range_end(nvtxRangeId_t id)
{
    if (id == 0)
        return;

    int saved_errno = errno;
    struct lane *lane = lane_get();
    struct nvtx_end_event *event = lane_reserve(lane, EVENT_NVTX_END, sizeof(*event));

    if (event) {
        event->start_ns = (int64_t)id;
        event->end_ns = wall_ns();
        lane_commit(lane, &event->header);
    }
    errno = saved_errno;
}

/* Depth is kept even for pushes that are not recorded, so that each pop finds its own push. */
static int push(nvtxDomainHandle_t handle, struct message message)
{
    size_t domain = domain_number(handle);

    if (lanes_are_open())
        record_start(WL__NVTX_KIND__NVTX_KIND_PUSH, domain, message);

    struct lane *lane = lane_find();
    if (lane)
        lane->nvtx_depth[domain]++;
    return NVTX_NO_PUSH_POP_TRACKING; /* what the job gets with no tool */
}

static int domain_pop(nvtxDomainHandle_t handle)
{
    size_t domain = domain_number(handle);
    struct lane *lane = lane_find();

    if (!lane || lane->nvtx_depth[domain] == 0)
        return NVTX_NO_PUSH_POP_TRACKING;

    int saved_errno = errno;
    struct nvtx_pop_event *event = lane_reserve(lane, EVENT_NVTX_POP, sizeof(*event));

    lane->nvtx_depth[domain]--;
    if (event) {
        event->time_ns = wall_ns();
        event->domain = atomic_load(&domains[domain]);
        event->depth = lane->nvtx_depth[domain];
        lane_commit(lane, &event->header);
    }
    errno = saved_errno;
    return NVTX_NO_PUSH_POP_TRACKING;
}

/* NVTX has four spellings of each call that takes a name. `result` is `return`, or empty for void.
 */
#define DEFINE_SPELLINGS(type, result, verb)                               \
    static type verb##_narrow(const char *text)                            \
    {                                                                      \
        result verb(NULL, (struct message){.narrow = text});               \
    }                                                                      \
    static type verb##_wide(const wchar_t *text)                           \
    {                                                                      \
        result verb(NULL, (struct message){.wide = text});                 \
    }                                                                      \
    static type verb##_attributes(const nvtxEventAttributes_t *attributes) \
    {                                                                      \
        result verb(NULL, message_of(attributes));                         \
    }                                                                      \
    static type verb##_in_domain(nvtxDomainHandle_t domain,                \
                                 const nvtxEventAttributes_t *attributes)  \
    {                                                                      \
        result verb(domain, message_of(attributes));                       \
    }

DEFINE_SPELLINGS(void, , mark)
DEFINE_SPELLINGS(nvtxRangeId_t, return, range_start)
DEFINE_SPELLINGS(int, return, push)

static int pop(void)
{
    return domain_pop(NULL);
}

static void range_end_in_domain(nvtxDomainHandle_t domain UNUSED, nvtxRangeId_t id)
{
    range_end(id);
}

static nvtxStringHandle_t register_narrow(nvtxDomainHandle_t domain UNUSED, const char *text)
{
    return (nvtxStringHandle_t)message_keep((struct message){.narrow = text});
}

static nvtxStringHandle_t register_wide(nvtxDomainHandle_t domain UNUSED, const wchar_t *text)
{
    return (nvtxStringHandle_t)message_keep((struct message){.wide = text});
}

static nvtxDomainHandle_t domain_create_narrow(const char *name)
{
    return domain_create((struct message){.narrow = name});
}

static nvtxDomainHandle_t domain_create_wide(const wchar_t *name)
{
    return domain_create((struct message){.wide = name});
}

#define CORE(id, function)                                                        \
    {                                                                             \
        NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_##id, (NvtxFunctionPointer)(function) \
    }
#define CORE2(id, function)                                                         \
    {                                                                               \
        NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_##id, (NvtxFunctionPointer)(function) \
    }

static const struct {
    NvtxCallbackModule module;
    unsigned id;
    NvtxFunctionPointer function;
} handlers[] = {
    CORE(MarkA, mark_narrow),
    CORE(MarkW, mark_wide),
    CORE(MarkEx, mark_attributes),
    CORE2(DomainMarkEx, mark_in_domain),
    CORE(RangeStartA, range_start_narrow),
    CORE(RangeStartW, range_start_wide),
    CORE(RangeStartEx, range_start_attributes),
    CORE2(DomainRangeStartEx, range_start_in_domain),
    CORE(RangeEnd, range_end),
    CORE2(DomainRangeEnd, range_end_in_domain),
    CORE(RangePushA, push_narrow),
    CORE(RangePushW, push_wide),
    CORE(RangePushEx, push_attributes),
    CORE2(DomainRangePushEx, push_in_domain),
    CORE(RangePop, pop),
    CORE2(DomainRangePop, domain_pop),
    CORE2(DomainRegisterStringA, register_narrow),
    CORE2(DomainRegisterStringW, register_wide),
    CORE2(DomainCreateA, domain_create_narrow),
    CORE2(DomainCreateW, domain_create_wide),
};

bool nvtx_attach(NvtxGetExportTableFunc_t get_export_table)
{
    const NvtxExportTableCallbacks *callbacks = get_export_table(NVTX_ETID_CALLBACKS);

    if (!callbacks)
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(handlers); i++) {
        NvtxFunctionTable table;
        unsigned size;

        if (callbacks->GetModuleFunctionTable(handlers[i].module, &table, &size) &&
            handlers[i].id < size && table[handlers[i].id])
            *table[handlers[i].id] = handlers[i].function;
    }
    return true;
}

/* Not setenv, which may free the old array while another of the job's threads reads it. */
void nvtx_offer_agent(void)
{
    char **old = environ;
    size_t count = 0;
    Dl_info agent;
    char *entry;

    if (!old || getenv(INJECTION_VARIABLE) || !dladdr(domains, &agent))
        return;
    while (old[count])
        count++;

    static char **grown; /* stays reachable if the job replaces environ */
    grown = calloc(count + 2, sizeof(*grown));
    if (!grown || asprintf(&entry, INJECTION_VARIABLE "=%s", agent.dli_fname) < 0) {
        note_diagnostic("no memory to set " INJECTION_VARIABLE ", so NVTX is not traced");
        return;
    }
    memcpy(grown, old, count * sizeof(*grown));
    grown[count] = entry;
    __atomic_store_n(&environ, grown, __ATOMIC_RELEASE);
}
