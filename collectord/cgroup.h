/*
 * Names a process's container from its cgroups, v1 or v2, under systemd's driver or cgroupfs.
 *
 * A process can make cgroups of any name below one that was delegated to it. So the outermost
 * container in a path counts, and one below a user's own systemd carries that user's uid.
 */
#pragma once

#include "collectord/peer.h"

/* Takes the text of /proc/PID/cgroup, and spoils it. Returns false if it shows no container. */
bool cgroup_name_container(char *cgroups, char name[CONTAINER_NAME_SIZE]);
