#include "agent/pump.h"

#include <errno.h>

#include "agent/bell.h"
#include "agent/buffers.h"
#include "agent/decode_activity.h"
#include "agent/decode_events.h"
#include "agent/launches.h"
#include "agent/notes.h"
#include "agent/uplink.h"

#define ROUND_PERIOD_NS (100 * NS_PER_MS)
#define BUSY_ROUND_PERIOD_NS (5 * NS_PER_MS)
#define SEAL_PERIOD_NS (400 * NS_PER_MS)
#define REPORT_PERIOD_NS (700 * NS_PER_MS)
#define HEARTBEAT_PERIOD_NS (5 * NS_PER_S)

/* At exit, the connections that may be tried: one that is found broken, and a new one. */
#define LAST_CONNECTIONS_MAX 2

static struct batch batch;
static struct outbox outbox;
static struct bell bell;
static _Atomic int64_t finish_deadline_ns;
static atomic_bool finish_is_whole;
static int64_t sealed_ns, reported_ns;

int pump_init(const struct settings *settings)
{
    if (batch_init(&batch) < 0 || launches_init() < 0 ||
        decode_activity_init(settings->kernel_glob) < 0)
        return -ENOMEM;
    uplink_init(settings->socket_path, &outbox);
    return 0;
}

void pump_wake(void)
{
    bell_ring(&bell);
}

void pump_finish(int64_t deadline_ns, bool flushed)
{
    atomic_store(&finish_is_whole, flushed);
    atomic_store(&finish_deadline_ns, deadline_ns);
    pump_wake();
}

static void drop_batch(void)
{
    if (batch.tables.recent_launches)
        launches_report_again();
    batch_drop(&batch);
}

static bool queue_batch(void)
{
    batch.tables.time_ns = wall_ns();
    batch.tables.cupti_version = cupti.version;
    batch_finish(&batch);
    notes_attach(&batch.tables);

    bool queued = outbox_add(&outbox, &batch.tables);
    notes_detach(queued);
    return queued;
}

/* When the outbox is full the newest rows go: an older batch may be committed already. */
static bool seal_batch(void)
{
    bool queued = !outbox_is_full(&outbox) && queue_batch();

    if (queued)
        batch_clear(&batch);
    else
        drop_batch();
    sealed_ns = monotonic_ns();
    return queued;
}

static void make_room(void)
{
    if (batch_is_full(&batch)) {
        seal_batch();
        uplink_exchange();
    }
}

static void handle_event(struct lane *lane, const struct event *event)
{
    make_room();
    decode_event(&batch, lane, event);
}

static void handle_record(const CUpti_Activity *record)
{
    make_room();
    decode_activity(&batch, record);
}

/* Buffers are taken before the lanes are read, so every record's launch is known by then. */
static void decode_round(void)
{
    struct buffer *completed = buffers_take();

    timebase_update();
    launches_update();
    lanes_read(handle_event);
    decode_events_end_round();
    do
        make_room();
    while (decode_waiting_end(&batch));
    batch_forget_names(&batch); /* CUPTI may have put another name at an address */
    buffers_read(completed, handle_record);
}

static void seal_if_due(void)
{
    int64_t now = monotonic_ns();

    if (now - sealed_ns < SEAL_PERIOD_NS)
        return;
    if (now - reported_ns >= REPORT_PERIOD_NS) {
        launches_report(&batch);
        reported_ns = now;
    }
    if (batch.rows > 0 || batch.tables.recent_launches || notes_are_waiting() ||
        (now - sealed_ns >= HEARTBEAT_PERIOD_NS && !outbox.first))
        seal_batch();
}

static void deliver_until(int64_t deadline_ns)
{
    int connections = 0;

    while (outbox.first && monotonic_ns() < deadline_ns) {
        if (!uplink_is_connected()) {
            if (++connections > LAST_CONNECTIONS_MAX)
                return;
            uplink_hurry();
        }
        uplink_exchange();
        if (outbox.first)
            uplink_wait(BUSY_ROUND_PERIOD_NS);
    }
}

static void finish(int64_t deadline_ns)
{
    if (!atomic_load(&finish_is_whole)) {
        note_diagnostic("CUPTI did not hand over its last records in time for the exit");
        note_gap_open(WL__LOSS_CAUSE__LOSS_CAUSE_CUPTI_DROPPED);
    }
    /* Twice, since the ends of NVTX ranges wait a round. */
    decode_round();
    decode_round();
    launches_request_forget();
    launches_update();
    launches_report(&batch);

    batch.tables.last = true;
    if (!seal_batch())
        queue_batch();
    deliver_until(deadline_ns);
    if (outbox.first)
        note_log(VERBOSITY_WARN, "exiting with %zu bytes that collectord has not acknowledged",
                 outbox.bytes);
}

void pump_run(void)
{
    while (!atomic_load(&finish_deadline_ns)) {
        decode_round();
        seal_if_due();
        uplink_exchange();
        if (uplink_is_busy())
            uplink_wait(BUSY_ROUND_PERIOD_NS);
        else
            bell_wait(&bell, ROUND_PERIOD_NS);
    }
    finish(atomic_load(&finish_deadline_ns));
}
