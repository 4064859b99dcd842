/* Wakes one waiting thread. Ringing takes no lock, so it is safe anywhere, signal handlers too. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

struct bell {
    atomic_uint rung;
};

void bell_ring(struct bell *bell);

/* Returns at once if the bell rang since the last wait. It may return early. */
void bell_wait(struct bell *bell, int64_t timeout_ns);
