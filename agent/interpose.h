/*
 * Puts the agent's functions in the place of another library's. This is the only code that writes
 * to memory of the job's, and WARPLINE_COEXIST=off keeps it from running.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct hook {
    const char *name;
    void *real; /* NULL to leave this one out */
    void *replacement;
};

/* Changes the symbols where they are defined, for dlsym and for what the loader binds later. */
bool interpose_exports(const struct hook *hooks, size_t count);

/*
 * Changes the slots through which loaded objects call the real functions and, with `unbound_too`,
 * those of the same name that the loader has yet to bind.
 */
bool interpose_imports(const struct hook *hooks, size_t count, bool unbound_too);
