#include "cli/run/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "cli/path.h"

#define FOLDER_TEMPLATE "/warpline-XXXXXX"
#define SOCKET_NAME "/socket"
#define SOCKET_FOLDER_MAX_LENGTH (sizeof((struct sockaddr_un){0}.sun_path) - sizeof(SOCKET_NAME))
#define DATA_FOLDER_MAX_LENGTH (PATH_MAX - NAME_MAX)

static bool is_local(const char *folder)
{
    static const uint32_t network_types[] = {
        0x00006969, /* NFS */
        0x0bd00bd0, /* Lustre */
        0x47504653, /* GPFS */
        0x19830326, /* BeeGFS */
        0x00c36400, /* Ceph */
        0x18031977, /* Weka */
        0xaad7aaea, /* PanFS */
        0xff534d42, /* CIFS */
        0xfe534d42, /* SMB2 */
        0x5346414f, /* AFS */
        0x01021997, /* 9P */
    };
    struct statfs status;

    if (statfs(folder, &status) < 0)
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(network_types); i++) {
        if ((uint32_t)status.f_type == network_types[i])
            return false;
    }
    return true;
}

static bool folder_create(char folder[PATH_MAX], size_t max_length)
{
    /* /var/tmp comes before /tmp, which is often held in memory. */
    const char *const parents[] = {getenv("TMPDIR"), "/var/tmp", "/tmp", "/dev/shm"};

    for (size_t i = 0; i < ARRAY_SIZE(parents); i++) {
        char parent[PATH_MAX];

        if (parents[i] && realpath(parents[i], parent) && is_local(parent) &&
            path_format(folder, "%s" FOLDER_TEMPLATE, parent) == 0 &&
            strlen(folder) <= max_length && mkdtemp(folder))
            return true;
    }
    folder[0] = '\0';
    return false;
}

static void folder_remove(const char *path)
{
    DIR *folder = opendir(path);

    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(path);
}

int scratch_create(struct scratch *scratch, struct problem *problem)
{
    memset(scratch, 0, sizeof(*scratch));
    if (!folder_create(scratch->data_folder, DATA_FOLDER_MAX_LENGTH) ||
        !folder_create(scratch->socket_folder, SOCKET_FOLDER_MAX_LENGTH)) {
        scratch_remove(scratch);
        return problem_set(problem, -ENOENT,
                           "found no writable folder on a local disk; set TMPDIR to a short one");
    }
    path_format(scratch->db, "%s/trace.db", scratch->data_folder);
    path_format(scratch->log, "%s/collectord.log", scratch->data_folder);
    path_format(scratch->socket, "%s" SOCKET_NAME, scratch->socket_folder);
    return 0;
}

void scratch_remove_socket(const struct scratch *scratch)
{
    folder_remove(scratch->socket_folder);
}

void scratch_remove(const struct scratch *scratch)
{
    folder_remove(scratch->socket_folder);
    folder_remove(scratch->data_folder);
}
