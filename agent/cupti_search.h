/*
 * Finds the libcupti for this job. docs/agent.md gives the order.
 *
 * The loader hands whatever the agent loads to any library that later asks for the same soname, so
 * the copy that the job would have loaded itself comes before any other.
 */
#pragma once

#include <limits.h>

/* Returns a dlopen handle and the library's path, or NULL after a diagnostic. */
void *cupti_search(const char *chosen_path, char path[PATH_MAX]);
