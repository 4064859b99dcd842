#include "agent/site.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/hash.h"

/* dladdr can take a millisecond in a large library, and a job has few sites. */
#define CACHE_SIZE 512
#define SITE_SIZE 504

static struct site {
    uint64_t address;
    char text[SITE_SIZE];
} cache[CACHE_SIZE];

static void resolve(struct site *site)
{
    const void *code = (const void *)(uintptr_t)site->address; // NOLINT(performance-no-int-to-ptr)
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
