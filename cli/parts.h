/*
 * Finds Warpline's other parts from the path of this program, so that a build tree works as it is
 * and an installed prefix can be moved.
 */
#pragma once

#include <limits.h>

#include "common/problem.h"

enum part {
    PART_AGENT,
    PART_COLLECTORD,
    PART_FLEET, /* optional */
};

/* Gives an absolute path. */
int part_find(enum part part, char path[PATH_MAX], struct problem *problem);
