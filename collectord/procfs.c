#include "collectord/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PATH_SIZE 64
#define STATUS_MAX_SIZE (64 * KIB) /* it lists the process's groups */
#define ID_MAP_MAX_SIZE (12 * KIB)

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
#define STAT_COMMAND 2
#define STAT_PARENT 4
#define STAT_FLAGS 9
#define STAT_START 22
#define PF_EXITING 0x4

static int read_file(const char *path, char *text, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t count = -1;
    size_t done = 0;

    while (fd >= 0 && done < size && (count = read(fd, text + done, size - done)) > 0)
        done += count;

    int error = done == size ? -EFBIG : count < 0 ? -errno : 0;
    if (fd >= 0)
        close(fd);
    text[error < 0 ? 0 : done] = '\0';
    return error;
}

int procfs_read(pid_t pid, const char *name, char *text, size_t size)
{
    char path[PATH_SIZE];

    snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
    return read_file(path, text, size);
}

/* The command can hold anything, so fields are counted from its closing bracket. */
static uint64_t stat_field(const char *stat, int field)
{
    const char *next = strrchr(stat, ')');

    for (int at = STAT_COMMAND; next && at < field; at++)
        next = strchr(next + 1, ' ');
    return next ? strtoull(next, NULL, 10) : 0;
}

/* Returns how many numbers follow a line's label, and gives the one at `index` or else the last. */
static unsigned status_numbers(const char *status, const char *label, unsigned index, long *number)
{
    char *next = strstr(status, label);
    unsigned count = 0;

    if (!next)
        return 0;
    for (next += strlen(label); *next == '\t' || *next == ' '; count++) {
        char *start = next;
        long value = strtol(start, &next, 10);

        if (next == start)
            break;
        if (count <= index)
            *number = value;
    }
    return count;
}

bool procfs_read_task(pid_t pid, struct task *task)
{
    char text[STATUS_MAX_SIZE];
    long uid = -1;
    long inner_pid = pid;

    if (procfs_read(pid, "stat", text, sizeof(text)) < 0)
        return false;
    *task = (struct task){
        .pid = pid,
        .parent = stat_field(text, STAT_PARENT),
        .start_ticks = stat_field(text, STAT_START),
        .exiting = stat_field(text, STAT_FLAGS) & PF_EXITING,
    };
    if (procfs_read(pid, "status", text, sizeof(text)) < 0)
        return false;
    status_numbers(text, "\nUid:", 1, &uid);

    /* A kernel without pid namespaces has no such line. */
    unsigned depth = status_numbers(text, "\nNSpid:", UINT32_MAX, &inner_pid);
    task->depth = depth ? depth : 1;
    task->inner_pid = inner_pid;
    task->uid = uid;
    return true;
}

bool procfs_is_ours(void)
{
    char link[PATH_SIZE] = "";

    return readlink("/proc/self", link, sizeof(link) - 1) > 0 && strtol(link, NULL, 10) == getpid();
}

/* Without the right to trace the process, its map of uids is the only sign. */
bool procfs_shares_user_namespace(pid_t pid)
{
    char path[PATH_SIZE], our_map[ID_MAP_MAX_SIZE], its_map[ID_MAP_MAX_SIZE];
    struct stat ours, its;

    snprintf(path, sizeof(path), "/proc/%d/ns/user", pid);
    if (stat(path, &its) == 0 && stat("/proc/self/ns/user", &ours) == 0 &&
        its.st_ino != ours.st_ino)
        return false;

    int error = procfs_read(pid, "uid_map", its_map, sizeof(its_map));
    return (error == 0 || error == -ENOENT) &&
           procfs_read(getpid(), "uid_map", our_map, sizeof(our_map)) == error &&
           strcmp(our_map, its_map) == 0;
}

uint32_t procfs_boot_id(void)
{
    char id[PATH_SIZE];

    read_file("/proc/sys/kernel/random/boot_id", id, sizeof(id));
    return strtoul(id, NULL, 16);
}
