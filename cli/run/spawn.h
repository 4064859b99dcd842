/* Starts a program as a shell would, and tells a program that cannot start from one that fails. */
#pragma once

#include <sys/types.h>

/* Runs in the child before the program does. Returns 0, or -errno to give up. */
typedef int spawn_prepare_fn(const void *context);

/* Returns the child's pid, or -errno. */
pid_t spawn(char *const argv[], spawn_prepare_fn *prepare, const void *context);
