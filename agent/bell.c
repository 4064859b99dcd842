#include "agent/bell.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/util.h"

void bell_ring(struct bell *bell)
{
    if (!atomic_exchange(&bell->rung, 1))
        syscall(SYS_futex, &bell->rung, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

void bell_wait(struct bell *bell, int64_t timeout_ns)
{
    struct timespec timeout = {.tv_sec = timeout_ns / NS_PER_S, .tv_nsec = timeout_ns % NS_PER_S};

    if (timeout_ns > 0)
        syscall(SYS_futex, &bell->rung, FUTEX_WAIT_PRIVATE, 0, &timeout, NULL, 0);
    (void)atomic_exchange(&bell->rung, 0);
}
