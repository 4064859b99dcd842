#include "agent/cupti_search.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "agent/notes.h"
#include "agent/settings.h"

#define NEWEST_MAJOR 13
#define OLDEST_MAJOR 12

/* Where libcupti lies from the folder of the job's libcudart, in wheels and in a Toolkit. */
static const char *const beside_runtime[] = {".", "../../cuda_cupti/lib", "../extras/CUPTI/lib64",
                                             "../../../extras/CUPTI/lib64", NULL};
static const char *const in_python_prefix[] = {"lib/python3*/*-packages/nvidia/cu*/lib", "lib",
                                               NULL};
static const char *const in_toolkit[] = {"lib64", "extras/CUPTI/lib64", NULL};
static const char *const beside_agent[] = {".", NULL};

struct mapped_search {
    const char *prefix;
    char *path;
};

static int match_mapped(struct dl_phdr_info *object, size_t size UNUSED, void *data)
{
    const struct mapped_search *search = data;

    if (strncmp(basename(object->dlpi_name), search->prefix, strlen(search->prefix)) != 0)
        return 0;
    snprintf(search->path, PATH_MAX, "%s", object->dlpi_name);
    return 1;
}

/* Finds a loaded library by the start of its file name. */
static bool find_mapped(const char *prefix, char path[PATH_MAX])
{
    return dl_iterate_phdr(match_mapped, &(struct mapped_search){prefix, path}) == 1;
}

/* A CUPTI of a later major version than the driver's cannot work. */
static int newest_usable_major(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    int (*get_version)(int *) = driver ? dlsym(driver, "cuDriverGetVersion") : NULL;
    int version = 0;

    if (get_version && get_version(&version) == 0 && version / 1000 == OLDEST_MAJOR)
        return OLDEST_MAJOR;
    return NEWEST_MAJOR;
}

static void *open_library(const char *path)
{
    return dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
}

/* Cuts `levels` names off the end of a path. Returns NULL if it has too few. */
static char *parent(char *path, int levels)
{
    for (; path && levels > 0; levels--) {
        char *slash = strrchr(path, '/');

        if (!slash)
            return NULL;
        *slash = '\0';
    }
    return path;
}

static void *open_under(const char *root, const char *const folders[], int major)
{
    void *handle = NULL;

    for (; root && !handle && *folders; folders++) {
        char pattern[PATH_MAX];
        glob_t found;

        if (snprintf(pattern, sizeof(pattern), "%s/%s/libcupti.so.%d", root, *folders, major) >=
                PATH_MAX ||
            glob(pattern, GLOB_NOESCAPE, NULL, &found) != 0)
            continue;
        for (size_t i = 0; !handle && i < found.gl_pathc; i++)
            handle = open_library(found.gl_pathv[i]);
        globfree(&found);
    }
    return handle;
}

/* The copy that came with the job: beside its CUDA runtime, or in its Python environment. */
static void *open_jobs_own(int major)
{
    /* As it was run, not /proc/self/exe: a virtual environment's python is a link out of it. */
    const char *program = (const char *)getauxval(AT_EXECFN);
    char path[PATH_MAX];
    void *handle = NULL;

    if (find_mapped("libcudart.so", path))
        handle = open_under(parent(path, 1), beside_runtime, major);
    if (!handle && program && strncmp(basename(program), "python", strlen("python")) == 0) {
        snprintf(path, sizeof(path), "%s", program);
        handle = open_under(parent(path, 2), in_python_prefix, major);
    }
    if (!handle)
        handle = open_under(settings_variable("VIRTUAL_ENV"), in_python_prefix, major);
    return handle ?: open_under(settings_variable("CONDA_PREFIX"), in_python_prefix, major);
}

static void *open_machines(int major)
{
    char path[PATH_MAX];
    Dl_info agent;

    snprintf(path, sizeof(path), "libcupti.so.%d", major);

    void *handle = open_library(path);
    if (!handle)
        handle = open_under(settings_variable("CUDA_HOME") ?: "/usr/local/cuda", in_toolkit, major);
    if (!handle && dladdr(beside_agent, &agent)) {
        snprintf(path, sizeof(path), "%s", agent.dli_fname);
        handle = open_under(parent(path, 1), beside_agent, major);
    }
    return handle;
}

static void *open_any(void)
{
    int newest = newest_usable_major();
    void *handle = NULL;

    for (int major = newest; !handle && major >= OLDEST_MAJOR; major--)
        handle = open_jobs_own(major);
    for (int major = newest; !handle && major >= OLDEST_MAJOR; major--)
        handle = open_machines(major);
    return handle;
}

void *cupti_search(const char *chosen_path, char path[PATH_MAX])
{
    struct link_map *map;
    void *handle = NULL;

    if (*chosen_path && !(handle = open_library(chosen_path)))
        note_diagnostic("cannot load WARPLINE_CUPTI (%s); searching instead", dlerror());
    if (!handle && find_mapped("libcupti", path))
        handle = open_library(path);
    if (!handle && !(handle = open_any())) {
        note_diagnostic("found no libcupti that fits the driver; name one in WARPLINE_CUPTI");
        return NULL;
    }
    snprintf(path, PATH_MAX, "%s",
             dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "libcupti");
    return handle;
}
