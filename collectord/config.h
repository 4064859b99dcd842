/* collectord's settings, from its defaults, its file and its flags, in rising order. */
#pragma once

#include <stdint.h>

#include "common/problem.h"

#define MAX_SIZE_AUTO 0 /* the smaller of 10 GiB and a tenth of the file system */
#define MAX_SIZE_NONE UINT64_MAX
#define MAX_SIZE_SMALLEST (64 * MIB)

struct config {
    const char *socket_path;
    const char *db_path;
    uint64_t max_size;   /* of the database and its WAL together */
    const char *metrics; /* where to serve them, or NULL */
    uint32_t max_connections;
    uint32_t max_connections_per_uid;
    int64_t hello_timeout_ns;
};
