#include "agent/launches.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/hash.h"

/* A launch lies within WINDOW slots after its id, so a run of launches stays close in memory. */
#define SLOT_COUNT 131072
#define WINDOW 8
/* Queued launches are counted by block, so that the search for them skips most of the table. */
#define BLOCK_SIZE 256
#define BLOCK_COUNT (SLOT_COUNT / BLOCK_SIZE + 1)
#define STREAM_SLOTS 1024

/* Younger launches are not reported: their records are most likely on the way. */
#define REPORT_AGE_NS NS_PER_S

/* An id up to this far behind the newest is an old one; any other is ahead of it. */
#define ID_HISTORY (UINT32_C(1) << 28)
/* In a record, id 0 means no call, unless the newest id is this close to a wrap. */
#define WRAP_DISTANCE (UINT32_C(1) << 20)

enum launch_state {
    STATE_EMPTY,
    STATE_FINISHED,
    STATE_GRAPH_STARTED, /* some of its nodes have finished, and more may come */
    STATE_COPY_QUEUED,
    STATE_KERNEL_QUEUED,
    STATE_GRAPH_QUEUED,
};

struct launch {
    int64_t start_ns;
    const char *name;
    uint32_t correlation_id, thread_id, stream;
    uint32_t state;
};

static struct launch *launches;
static uint16_t queued_in_block[BLOCK_COUNT]; /* kernels and graphs */
static uint64_t newest_id;
static uint64_t reported_digest;
static atomic_int forgets_due;
static atomic_bool new_ids_requested;

/* Each stream's latest finished launch. A stream runs in order, so those before it are done too. */
static struct {
    uint32_t stream;
    int64_t start_ns;
} progress[STREAM_SLOTS];

int launches_init(void)
{
    launches = calloc(BLOCK_COUNT, BLOCK_SIZE * sizeof(*launches));
    return launches ? 0 : -ENOMEM;
}

uint64_t launches_widen(uint32_t correlation_id)
{
    uint32_t behind = (uint32_t)newest_id - correlation_id;

    if (behind < ID_HISTORY && behind <= newest_id)
        return newest_id - behind;
    newest_id += correlation_id - (uint32_t)newest_id;
    return newest_id;
}

static bool is_queued(const struct launch *launch)
{
    return launch->state >= STATE_KERNEL_QUEUED;
}

static void set_state(struct launch *launch, enum launch_state state)
{
    uint16_t *queued = &queued_in_block[(launch - launches) / BLOCK_SIZE];

    *queued -= is_queued(launch);
    launch->state = state;
    *queued += is_queued(launch);
}

/* The first queued launch after this one, or the first of all after NULL. */
static struct launch *next_queued(const struct launch *previous)
{
    size_t slot = previous ? previous - launches + 1 : 0;

    for (size_t block = slot / BLOCK_SIZE; block < BLOCK_COUNT; slot = ++block * BLOCK_SIZE)
        for (; queued_in_block[block] > 0 && slot < (block + 1) * BLOCK_SIZE; slot++)
            if (is_queued(&launches[slot]))
                return &launches[slot];
    return NULL;
}

static struct launch *find(uint32_t correlation_id)
{
    struct launch *launch = &launches[correlation_id % SLOT_COUNT];

    for (const struct launch *end = launch + WINDOW; launch < end; launch++)
        if (launch->correlation_id == correlation_id && launch->state != STATE_EMPTY)
            return launch;
    return NULL;
}

/* A free slot if there is one; else the oldest launch, sparing those that may be stuck. */
static struct launch *choose_slot(uint32_t correlation_id)
{
    struct launch *first = &launches[correlation_id % SLOT_COUNT];
    struct launch *chosen = first;

    for (struct launch *launch = first; launch < first + WINDOW; launch++) {
        if (launch->state <= STATE_FINISHED || launch->correlation_id == correlation_id)
            return launch;
        if (is_queued(launch) != is_queued(chosen) ? is_queued(chosen)
                                                   : launch->start_ns < chosen->start_ns)
            chosen = launch;
    }
    return chosen;
}

void launches_add(uint32_t thread_id, const struct work_event *event)
{
    struct launch *launch = choose_slot(event->correlation_id);

    set_state(launch, STATE_COPY_QUEUED);
    launch->correlation_id = event->correlation_id;
    launch->start_ns = event->start_ns;
    launch->thread_id = thread_id;
    launch->stream = 0;
}

void launches_describe(const struct launch_event *event)
{
    struct launch *launch = find(event->correlation_id);

    if (launch) {
        set_state(launch, event->is_graph ? STATE_GRAPH_QUEUED : STATE_KERNEL_QUEUED);
        launch->name = event->name;
        launch->stream = event->stream;
    }
}

static void settle(uint32_t correlation_id, enum launch_state state)
{
    struct launch *launch = find(correlation_id);

    if (launch)
        set_state(launch, state);
}

void launches_cancel(uint32_t correlation_id)
{
    settle(correlation_id, STATE_FINISHED);
}

void launches_remove(uint32_t correlation_id)
{
    settle(correlation_id, STATE_EMPTY);
}

static bool is_near_wrap(void)
{
    uint64_t ahead = newest_id + WRAP_DISTANCE;

    return ahead > UINT32_MAX && (uint32_t)ahead < 2 * WRAP_DISTANCE;
}

void launches_finish(uint32_t correlation_id, struct work *work)
{
    bool has_call = correlation_id != 0 || is_near_wrap();
    struct launch *launch = has_call ? find(correlation_id) : NULL;

    work->correlation_id = has_call ? launches_widen(correlation_id) : 0;
    if (!launch)
        return;
    work->launch_ns = launch->start_ns;
    work->origin.thread_id = launch->thread_id;
    if (is_queued(launch) && launch->stream) {
        progress[launch->stream % STREAM_SLOTS].stream = launch->stream;
        progress[launch->stream % STREAM_SLOTS].start_ns = launch->start_ns;
    }
    set_state(launch, work->origin.graph_id ? STATE_GRAPH_STARTED : STATE_FINISHED);
}

void launches_update(void)
{
    if (atomic_load(&forgets_due) > 0) {
        atomic_fetch_sub(&forgets_due, 1);
        for (struct launch *launch = NULL; (launch = next_queued(launch));)
            set_state(launch, STATE_COPY_QUEUED);
    }
    if (atomic_exchange(&new_ids_requested, false)) {
        for (size_t i = 0; i < SLOT_COUNT + WINDOW; i++)
            if (launches[i].state != STATE_EMPTY)
                set_state(&launches[i], STATE_EMPTY);
        newest_id = (newest_id | UINT32_MAX) + 1;
    }
}

static bool is_overtaken(const struct launch *launch)
{
    size_t slot = launch->stream % STREAM_SLOTS;

    return progress[slot].stream == launch->stream && progress[slot].start_ns > launch->start_ns;
}

static int compare_age(const void *left, const void *right)
{
    const struct launch *a = &launches[*(const uint32_t *)left];
    const struct launch *b = &launches[*(const uint32_t *)right];

    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* Fills `oldest` with slots, oldest launch first. It needs room for twice RECENT_LAUNCHES_MAX. */
static size_t find_overdue(uint32_t *oldest)
{
    int64_t before_ns = timebase_now() - REPORT_AGE_NS;
    size_t count = 0;

    for (struct launch *launch = NULL; (launch = next_queued(launch));) {
        if (launch->start_ns > before_ns)
            continue;
        if (is_overtaken(launch)) {
            set_state(launch, STATE_COPY_QUEUED);
            continue;
        }
        oldest[count++] = launch - launches;
        if (count == (size_t)2 * RECENT_LAUNCHES_MAX) {
            qsort(oldest, count, sizeof(*oldest), compare_age);
            count = RECENT_LAUNCHES_MAX;
        }
    }
    qsort(oldest, count, sizeof(*oldest), compare_age);
    return count < RECENT_LAUNCHES_MAX ? count : RECENT_LAUNCHES_MAX;
}

void launches_report(struct batch *batch)
{
    static uint32_t oldest[2 * RECENT_LAUNCHES_MAX];
    Wl__RecentLaunches *table = batch->recent_launches;
    size_t count = find_overdue(oldest);
    uint64_t digest = 0;

    for (size_t i = 0; i < count; i++)
        digest = hash_mix(digest, launches[oldest[i]].start_ns);
    if (digest == reported_digest)
        return;
    reported_digest = digest;

    for (size_t row = 0; row < count; row++) {
        const struct launch *launch = &launches[oldest[row]];
        bool has_room = interner_has_room(&batch->texts, 1, TEXT_MAX_SIZE);

        table->thread_id[row] = launch->thread_id;
        table->stream[row] = launch->stream;
        table->name[row] = has_room ? batch_name(batch, launch->name) : 0;
        table->correlation_id[row] = launches_widen(launch->correlation_id);
        table->launch_ns[row] = launch->start_ns;
    }
    table->rows = count;
    batch->tables.recent_launches = table;
}

void launches_report_again(void)
{
    reported_digest = ~reported_digest;
}

/* In two rounds running, since some of the launches may still be in their lanes in the first. */
void launches_request_forget(void)
{
    atomic_store(&forgets_due, 2);
}

void launches_request_new_ids(void)
{
    atomic_store(&new_ids_requested, true);
}
