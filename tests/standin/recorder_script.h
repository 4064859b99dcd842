/*
 * The script that the recorder writes. Each record and NVTX call becomes an entry in memory. At
 * exit they are put in order of time, with the records of an API call straight after that call.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/util.h"

struct entry {
    enum {
        ENTRY_DEVICE,
        ENTRY_CALL,
        ENTRY_NVTX,
        ENTRY_WORK,
        ENTRY_UM,
    } type;
    uint64_t start, end;
    uint64_t order_ns; /* its call's start, or else its own */
    uint32_t correlation, thread;
    uint32_t graph, gpu, context, stream;
    char *text; /* its line without the times; for a call, the name */
};

/* Ends the process unless it succeeded: half a recording is no use. */
void require(bool succeeded, const char *what);

void script_open(const char *path);

/* Thread-safe. */
void script_add(struct entry entry, const char *format, ...) PRINTF_LIKE(2, 3);

/* The result lasts until this thread's next call. */
const char *script_escape(const char *text);

void script_close(uint32_t cupti_version);
