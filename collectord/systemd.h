/*
 * systemd's protocols for a service: sd_notify(3), the watchdog and socket activation. They are a
 * datagram and five environment variables, so libsystemd is not needed. Without those, all is
 * quiet.
 */
#pragma once

#include "common/problem.h"

#define SYSTEMD_FIRST_FD 3

/* Sends lines such as "READY=1". It never waits, and a failure is ignored. */
void systemd_notify(const char *format, ...) PRINTF_LIKE(1, 2);

/* How long systemd waits for "WATCHDOG=1", or 0 if it does not. */
int64_t systemd_watchdog_ns(void);

/* How many descriptors were passed to this process, from SYSTEMD_FIRST_FD on. */
int64_t systemd_passed_fds(void);
