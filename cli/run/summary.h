/* What `warpline run` says about the trace that it made. It reads the public views alone. */
#pragma once

#include <stdio.h>

#include "common/problem.h"

int summary_print(const char *path, FILE *out, struct problem *problem);
