/* Why something failed, as one line for a person. The caller decides where it is shown. */
#pragma once

#include "common/util.h"

#define PROBLEM_MAX_SIZE 512

struct problem {
    char message[PROBLEM_MAX_SIZE];
};

/* Returns `error`, a negative errno. Control characters become spaces, so it stays one line. */
int problem_set(struct problem *problem, int error, const char *format, ...) PRINTF_LIKE(3, 4);
