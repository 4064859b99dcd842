#include "agent/site.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>

#include "agent/catalog.h"
#include "common/hash.h"
#include "common/util.h"

/* dladdr can take a millisecond in a large library, and a job has few sites. */
#define CACHE_SIZE 512
#define SITE_SIZE 504
#define CALLERS_SIZE 8191

static struct site {
    uint64_t address;
    char text[SITE_SIZE];
} cache[CACHE_SIZE];

static struct {
    uint32_t correlation_id;
    uint64_t address;
} callers[CALLERS_SIZE];

static void resolve(struct site *site)
{
    const void *code = (const void *)(uintptr_t)site->address;
    Dl_info found;

    if (!dladdr(code, &found) || !found.dli_fname) {
        snprintf(site->text, SITE_SIZE, "?+0x%" PRIx64, site->address);
        return;
    }

    const char *module = basename(found.dli_fname);
    uint64_t offset = site->address - (uintptr_t)found.dli_fbase;
    if (found.dli_sname)
        snprintf(site->text, SITE_SIZE, "%.100s+0x%" PRIx64 " (%.380s)", module, offset,
                 found.dli_sname);
    else
        snprintf(site->text, SITE_SIZE, "%.100s+0x%" PRIx64, module, offset);
}

const char *site_describe(uint64_t address)
{
    struct site *site = &cache[hash_mix(0, address) % CACHE_SIZE];

    if (address == 0)
        return NULL;
    if (site->address != address) {
        site->address = address;
        resolve(site);
    }
    return site->text;
}

static bool is_in_cuda(const void *frame)
{
    static const char *const modules[] = {"libwarpline-agent", "libcupti", "libcuda.", "libcudart"};
    const char *site = site_describe((uintptr_t)frame);

    for (size_t i = 0; site && i < ARRAY_SIZE(modules); i++)
        if (strncmp(site, modules[i], strlen(modules[i])) == 0)
            return true;
    return false;
}

void site_learn_caller(const struct stack_event *event)
{
    size_t frame = 0;

    /* A sanitizer's or a tool's backtrace may put a frame of its own first. */
    while (frame < event->depth && !is_in_cuda(event->frames[frame]))
        frame++;
    while (frame < event->depth && is_in_cuda(event->frames[frame]))
        frame++;
    if (frame == event->depth)
        return;

    /* A runtime that is linked statically has its own frame in the caller's module. */
    const char *inner = site_describe((uintptr_t)event->frames[frame - 1]);
    if (call_domain(event->call) == CUPTI_CB_DOMAIN_RUNTIME_API &&
        strncmp(inner, "libcudart", strlen("libcudart")) != 0 && frame + 1 < event->depth)
        frame++;
    callers[event->correlation_id % CALLERS_SIZE].correlation_id = event->correlation_id;
    callers[event->correlation_id % CALLERS_SIZE].address = (uintptr_t)event->frames[frame];
}

uint64_t site_caller(uint32_t correlation_id)
{
    size_t slot = correlation_id % CALLERS_SIZE;

    return callers[slot].correlation_id == correlation_id ? callers[slot].address : 0;
}
