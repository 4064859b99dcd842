/* Tells those who watch collectord how it is doing: `warpline status`, Prometheus and systemd. */
#pragma once

#include "collectord/http.h"
#include "collectord/snapshot.h"

struct monitor {
    const struct clients *clients;
    struct sampler *sampler; /* the owner's to set; may be NULL */
    int64_t started_ns;
    struct http *http;
    uv_timer_t watchdog;
    int64_t watchdog_ns;
};

/* The monitor must start zeroed, and outlive the loop. Call monitor_close even if this fails. */
int monitor_open(struct monitor *monitor, const struct clients *clients, struct problem *problem);
void monitor_close(struct monitor *monitor);

/* Tells systemd that collectord is ready, and keeps its watchdog fed from then on. */
void monitor_announce(struct monitor *monitor);

void monitor_report(const struct monitor *monitor, struct channel *channel);
