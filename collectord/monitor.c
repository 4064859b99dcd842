#include "collectord/monitor.h"

#include "collectord/metrics.h"
#include "collectord/report.h"
#include "collectord/systemd.h"

#define PINGS_PER_PERIOD 4

static void take(const struct monitor *monitor, struct snapshot *snapshot)
{
    snapshot_take(snapshot, monitor->clients, monitor->sampler, monitor->started_ns);
}

static void write_metrics(FILE *out, void *monitor)
{
    struct snapshot snapshot;

    take(monitor, &snapshot);
    metrics_write(out, &snapshot);
}

int monitor_open(struct monitor *monitor, const struct clients *clients, struct problem *problem)
{
    const char *address = clients->config->metrics;
    struct http_page page = {METRICS_PATH, METRICS_TYPE, write_metrics, monitor};

    monitor->clients = clients;
    monitor->started_ns = wall_ns();
    return address ? http_open(clients->loop, address, &page, &monitor->http, problem) : 0;
}

void monitor_close(struct monitor *monitor)
{
    http_close(monitor->http);
}

/* A ping vouches for the loop and the writer. A restart would cure none of the other ills. */
static void on_watchdog(uv_timer_t *timer)
{
    const struct monitor *monitor = timer->data;
    struct snapshot snapshot;

    take(monitor, &snapshot);
    if (mailbox_writer_is_stuck(monitor->clients->mailbox, monitor->watchdog_ns / 2))
        systemd_notify("STATUS=%s", snapshot_states[STATE_STUCK].meaning);
    else
        systemd_notify("WATCHDOG=1\nSTATUS=%s", snapshot.state->meaning);
}

void monitor_announce(struct monitor *monitor)
{
    systemd_notify("READY=1");
    monitor->watchdog_ns = systemd_watchdog_ns();
    if (monitor->watchdog_ns == 0)
        return;
    uv_timer_init(monitor->clients->loop, &monitor->watchdog);
    monitor->watchdog.data = monitor;
    uv_timer_start(&monitor->watchdog, on_watchdog, 0,
                   monitor->watchdog_ns / PINGS_PER_PERIOD / NS_PER_MS + 1);
}

void monitor_report(const struct monitor *monitor, struct channel *channel)
{
    struct snapshot snapshot;

    take(monitor, &snapshot);
    report_send(channel, &snapshot);
}
