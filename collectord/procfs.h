/* What /proc says about another user's process. Nothing here needs a privilege. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/util.h"

struct task {
    pid_t pid, parent;
    uid_t uid;       /* effective */
    unsigned depth;  /* of its pid namespace; that of /proc is 1 */
    pid_t inner_pid; /* as it sees itself */
    uint64_t start_ticks;
    bool exiting;
};

/* Reads /proc/PID/NAME as a string, empty on failure. Returns 0, -EFBIG or another -errno. */
int procfs_read(pid_t pid, const char *name, char *text, size_t size);

bool procfs_read_task(pid_t pid, struct task *task);

/* Whether /proc numbers processes as this process does. */
bool procfs_is_ours(void);

bool procfs_shares_user_namespace(pid_t pid);

/* The first 32 bits of this boot's random id, or 0. */
uint32_t procfs_boot_id(void);
