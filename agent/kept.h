/*
 * Copies of names that must outlive their owners: kernels' symbols, NVTX domains and registered
 * strings. Equal texts share one copy, which is never freed. Any thread may call; none waits.
 */
#pragma once

/* NULL for NULL, and once the store is full. */
const char *keep_text(const char *text);

/* The same, and quicker for a text that is usually at the same address. */
const char *keep_name(const char *name);
