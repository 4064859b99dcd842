/* The variables that put the agent in a job. `run` sets them, and `env` prints them. */
#pragma once

#include <stddef.h>

#define INJECTION_MAX_VARIABLES 4

struct injection {
    struct {
        const char *name;
        const char *value;
    } variables[INJECTION_MAX_VARIABLES];
    size_t count;
};

/* Both paths are absolute. With a NULL level, the job keeps the one that it has. */
static inline struct injection injection_of(const char *agent, const char *socket,
                                            const char *level)
{
    return (struct injection){
        .variables =
            {
                {"CUDA_INJECTION64_PATH", agent},
                {"NVTX_INJECTION64_PATH", agent},
                {"WARPLINE_SOCKET", socket},
                {"WARPLINE_LEVEL", level},
            },
        .count = INJECTION_MAX_VARIABLES - (level ? 0 : 1),
    };
}
