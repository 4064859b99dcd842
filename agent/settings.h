/* The WARPLINE_ variables, read once. A bad value gives the default and a diagnostic. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "proto/batch.pb-c.h"

struct settings {
    Wl__Level level;
    bool whole_graphs;
    bool capture_on_request; /* only between cudaProfilerStart and cudaProfilerStop */
    bool coexist;
    bool cold_standby;          /* CUPTI is not started until it is needed */
    char kernel_glob[PATH_MAX]; /* empty: every kernel */
    char cupti_path[PATH_MAX];  /* empty: search */
    char socket_path[PATH_MAX];
};

void settings_read(struct settings *settings);

/* One variable each, with no diagnostic: NVTX may need them before CUDA starts. */
Wl__Level settings_level(void);
bool settings_capture_on_request(void);

/* A variable's value, or NULL if it is unset or empty. */
const char *settings_variable(const char *name);
