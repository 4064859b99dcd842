#include "collectord/cgroup.h"

#include <stdio.h>
#include <string.h>

#include "common/util.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define CONTAINER_ID_SIZE 64
#define POD_UID_MIN_SIZE 32 /* a static pod's has no dashes */
#define POD_UID_MAX_SIZE 36
#define UID_MAX_DIGITS 10

/* What comes before a container's id: in the same part of the path, or as the part before. */
static const struct {
    const char *prefix, *runtime;
} runtimes[] = {
    {"docker", "docker"},      {"cri-containerd", "containerd"}, {"nerdctl", "containerd"},
    {"default", "containerd"}, {"k8s.io", "containerd"},         {"crio", "crio"},
    {"libpod", "podman"},      {"libpod-payload", "podman"},
};

/* What the parts of a path have shown so far. */
struct trail {
    const char *previous;
    bool in_kubernetes;
    char pod[POD_UID_MAX_SIZE + 1];
    char user[sizeof("@") + UID_MAX_DIGITS];
};

static const char *runtime_of(const char *prefix, size_t size)
{
    for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++) {
        if (strlen(runtimes[i].prefix) == size && memcmp(runtimes[i].prefix, prefix, size) == 0)
            return runtimes[i].runtime;
    }
    return NULL;
}

/* Reads "ID", "PREFIX-ID" and "PREFIX-ID.scope". A runtime's monitor is not in the container. */
static const char *find_container(const struct trail *trail, const char *part, const char **runtime)
{
    const char *dash = strrchr(part, '-');
    const char *id = dash ? dash + 1 : part;

    if (strspn(id, HEX_DIGITS) != CONTAINER_ID_SIZE || strstr(part, "-conmon-") ||
        (id[CONTAINER_ID_SIZE] != '\0' && strcmp(id + CONTAINER_ID_SIZE, ".scope") != 0))
        return NULL;
    *runtime =
        dash ? runtime_of(part, dash - part) : runtime_of(trail->previous, strlen(trail->previous));
    if (!*runtime && !dash)
        *runtime = "container";
    return *runtime ? id : NULL;
}

/* Reads "podUID" and "kubepods-burstable-podUID.slice", where systemd has _ for -. */
static void note_pod(struct trail *trail, const char *part)
{
    const char *mark = strstr(part, "-pod");

    trail->in_kubernetes |= strstr(part, "kubepods") != NULL;
    if (!trail->in_kubernetes || (!mark && strncmp(part, "pod", strlen("pod")) != 0))
        return;

    const char *uid = (mark ? mark + 1 : part) + strlen("pod");
    size_t size = strspn(uid, HEX_DIGITS "-_");
    if (size < POD_UID_MIN_SIZE || size > POD_UID_MAX_SIZE)
        return;
    for (size_t i = 0; i < size; i++)
        trail->pod[i] = uid[i] == '_' ? '-' : uid[i];
    trail->pod[size] = '\0';
}

static void note_user(struct trail *trail, const char *part)
{
    if (!trail->user[0] && strncmp(part, "user@", strlen("user@")) == 0) {
        const char *mark = part + strlen("user");

        snprintf(trail->user, sizeof(trail->user), "%.*s", 1 + (int)strspn(mark + 1, DIGITS), mark);
    }
}

/* containerd can also write SLICE:cri-containerd:ID, so a colon divides parts too. */
static bool name_from_line(char *line, char name[CONTAINER_NAME_SIZE])
{
    struct trail trail = {.previous = ""};
    const char *runtime;

    for (const char *part; (part = strsep(&line, "/:")); trail.previous = part) {
        const char *id = find_container(&trail, part, &runtime);

        if (id) {
            bool in_pod = trail.pod[0] != '\0';

            snprintf(name, CONTAINER_NAME_SIZE, "%s:%s%s%.*s%s", in_pod ? "pod" : runtime,
                     trail.pod, in_pod ? "/" : "", CONTAINER_ID_SIZE, id, trail.user);
            return true;
        }
        note_pod(&trail, part);
        note_user(&trail, part);
    }
    if (trail.pod[0])
        snprintf(name, CONTAINER_NAME_SIZE, "pod:%s%s", trail.pod, trail.user);
    return trail.pod[0] != '\0';
}

bool cgroup_name_container(char *cgroups, char name[CONTAINER_NAME_SIZE])
{
    for (char *line; (line = strsep(&cgroups, "\n"));) {
        if (name_from_line(line, name))
            return true;
    }
    return false;
}
