#include "agent/cupti_library.h"

#include <dlfcn.h>

#include "agent/cupti_search.h"
#include "agent/notes.h"

struct cupti_library cupti;

static const struct {
    const char *symbol;
    size_t offset;
} functions[] = {
#define DESCRIBE_POINTER(name) {"cupti" #name, offsetof(struct cupti_library, name)},
    CUPTI_FUNCTIONS(DESCRIBE_POINTER)
#undef DESCRIBE_POINTER
};

const char *cupti_result_name(CUptiResult result)
{
    const char *name = NULL;

    return cupti.GetResultString(result, &name) == CUPTI_SUCCESS && name ? name : "an error";
}

bool cupti_check(CUptiResult result, const char *function)
{
    if (result != CUPTI_SUCCESS)
        note_diagnostic("%s failed with %s (%d)", function, cupti_result_name(result), result);
    return result == CUPTI_SUCCESS;
}

static bool resolve_functions(void *handle, const char *path)
{
    for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
        void *function = dlsym(handle, functions[i].symbol);

        if (!function) {
            note_diagnostic("%s is not a usable libcupti: it has no %s", path, functions[i].symbol);
            return false;
        }
        *(void **)((char *)&cupti + functions[i].offset) = function;
    }
    return true;
}

static bool check_version(const char *path)
{
    uint32_t version = 0;

    if (!CUPTI_TRY(GetVersion, &version))
        return false;
    if (version < CUPTI_VERSION_12_1 || version >= CUPTI_VERSION_14_0) {
        note_diagnostic("%s has API version %u; the agent needs CUPTI 12.1 to 13.x", path, version);
        return false;
    }
    note_log(VERBOSITY_DEBUG, "using %s, API version %u", path, version);
    cupti.version = version;
    return true;
}

bool cupti_load(const char *chosen_path)
{
    char path[PATH_MAX];

    if (cupti.version)
        return true;
    /* It is never closed: CUPTI does not survive being unloaded. */
    cupti.handle = cupti_search(chosen_path, path);

    bool loaded = cupti.handle && resolve_functions(cupti.handle, path) && check_version(path);
    dlerror(); /* the job must not find the agent's failures there */
    return loaded;
}
