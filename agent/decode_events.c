#include "agent/decode_events.h"

#include <stdlib.h>

#include "agent/catalog.h"
#include "agent/launches.h"
#include "agent/notes.h"
#include "agent/site.h"

#define NVTX_STACK_MAX 4096
#define WAITING_ENDS_MAX 262144

/* A pushed range. Its row is written open, and patched if the pop comes within the same batch. */
struct pushed {
    const char *domain;
    uint32_t depth, row;
    uint64_t generation, id;
    int64_t start_ns;
};

struct nvtx_stack {
    size_t count, capacity;
    struct pushed ranges[];
};

/* A queue of the ends of ranges. Those before `ripe` have waited a round; `next_ripe` will have. */
static struct {
    struct span *spans;
    size_t taken, ripe, next_ripe, count, capacity;
} ends;

static bool check_time(Wl__Category category, struct span span)
{
    if (timebase_is_valid(span))
        return true;
    note_loss(WL__LOSS_CAUSE__LOSS_CAUSE_INVALID_TIME, category, 1, timebase_now(), timebase_now());
    return false;
}

static void decode_call(struct batch *batch, uint32_t thread_id, const struct call_event *event)
{
    Wl__ApiCalls *table = batch->tables.api_calls;
    struct span span = {event->start_ns, event->end_ns};
    bool driver = call_domain(event->call) == CUPTI_CB_DOMAIN_DRIVER_API;

    batch_count(batch, WL__CATEGORY__CATEGORY_API_CALL);
    if (!check_time(WL__CATEGORY__CATEGORY_API_CALL, span))
        return;

    struct caller caller = {
        .name = batch_name(batch, catalog[event->call].name),
        .api = driver ? WL__API__API_DRIVER : WL__API__API_RUNTIME,
        .thread_id = thread_id,
        .result = event->result,
    };
    uint32_t row = batch_add_span(batch, WL__CATEGORY__CATEGORY_API_CALL, table->spans, span);
    table->caller[row] = batch_caller(batch, &caller);
    table->correlation_id[row] = (int64_t)launches_widen(event->correlation_id);
}

/* CUPTI repeats an id after it has missed the end of a call: see vacancy.h. */
static void decode_work(struct lane *lane, const struct work_event *event)
{
    static bool noted;
    uint64_t previous = lane->last_work_id;

    lane->last_work_id = (uint64_t)event->correlation_id + 1;
    if (lane->last_work_id != previous) {
        launches_add(lane->thread_id, event);
        return;
    }
    launches_remove(event->correlation_id);
    if (!noted)
        note_diagnostic(
            "CUPTI gave several launches one correlation id, so they have no launch_ns");
    noted = true;
}

static void note_range_left_open(void)
{
    static bool noted;

    if (!noted)
        note_diagnostic("no room to follow some NVTX ranges, which stay open");
    noted = true;
}

static void stack_push(struct lane *lane, struct pushed pushed)
{
    struct nvtx_stack *stack = lane->nvtx_stack;
    size_t count = stack ? stack->count : 0;

    if (!stack || count == stack->capacity) {
        size_t capacity = count ? 2 * count : 16;
        size_t size = sizeof(*stack) + capacity * sizeof(pushed);

        if (capacity > NVTX_STACK_MAX || !(stack = realloc(stack, size))) {
            note_range_left_open();
            return;
        }
        stack->capacity = capacity;
        lane->nvtx_stack = stack;
    }
    stack->ranges[count] = pushed;
    stack->count = count + 1;
}

/* Each domain has its own nesting, so the match need not be on top. */
static bool stack_pop(struct nvtx_stack *stack, const struct nvtx_pop_event *event,
                      struct pushed *pushed)
{
    for (size_t i = stack ? stack->count : 0; i-- > 0;) {
        if (stack->ranges[i].domain == event->domain && stack->ranges[i].depth == event->depth) {
            *pushed = stack->ranges[i];
            for (stack->count--; i < stack->count; i++)
                stack->ranges[i] = stack->ranges[i + 1];
            return true;
        }
    }
    return false;
}

static void decode_start(struct batch *batch, struct lane *lane,
                         const struct nvtx_start_event *event)
{
    static uint64_t last_id;
    Wl__NvtxRanges *table = batch->tables.nvtx_ranges;
    struct span span = {event->time_ns, event->time_ns};

    batch_count(batch, WL__CATEGORY__CATEGORY_NVTX_RANGE);
    if (!check_time(WL__CATEGORY__CATEGORY_NVTX_RANGE, span))
        return;

    uint64_t id =
        event->kind == WL__NVTX_KIND__NVTX_KIND_RANGE ? (uint64_t)event->time_ns : ++last_id;
    uint32_t row = batch_add_span(batch, WL__CATEGORY__CATEGORY_NVTX_RANGE, table->spans, span);
    table->id[row] = (int64_t)id;
    table->kind[row] = event->kind;
    table->thread_id[row] = lane->thread_id;
    table->name[row] = batch_text(batch, event->has_name ? event->name : NULL);
    table->domain[row] = batch_name(batch, event->domain);
    table->open[row] = event->kind != WL__NVTX_KIND__NVTX_KIND_MARK;
    if (event->kind == WL__NVTX_KIND__NVTX_KIND_PUSH)
        stack_push(lane, (struct pushed){.domain = event->domain,
                                         .depth = event->depth,
                                         .row = row,
                                         .generation = batch->generation,
                                         .id = id,
                                         .start_ns = event->time_ns});
}

/* A range across a step of the clock has no true length. Its row exists already, and stays open. */
static void decode_pop(struct batch *batch, struct lane *lane, const struct nvtx_pop_event *event)
{
    Wl__NvtxRanges *table = batch->tables.nvtx_ranges;
    struct pushed pushed;

    if (!stack_pop(lane->nvtx_stack, event, &pushed))
        return;

    struct span span = {pushed.start_ns, event->time_ns};
    if (!timebase_is_valid(span))
        return;
    if (pushed.generation == batch->generation) {
        table->spans->duration_ns[pushed.row] = span.end_ns - span.start_ns;
        table->open[pushed.row] = 0;
    } else {
        batch_add_nvtx_end(batch, pushed.id, span);
    }
}

static void queue_end(const struct nvtx_end_event *event)
{
    if (ends.count == ends.capacity) {
        size_t capacity = ends.capacity ? 2 * ends.capacity : 64;
        struct span *spans =
            capacity <= WAITING_ENDS_MAX ? realloc(ends.spans, capacity * sizeof(*spans)) : NULL;

        if (!spans) {
            note_range_left_open();
            return;
        }
        ends.spans = spans;
        ends.capacity = capacity;
    }
    ends.spans[ends.count++] = (struct span){event->start_ns, event->end_ns};
}

void decode_events_end_round(void)
{
    for (size_t i = ends.taken; i < ends.count; i++)
        ends.spans[i - ends.taken] = ends.spans[i];
    ends.count -= ends.taken;
    ends.ripe = ends.next_ripe - ends.taken;
    ends.next_ripe = ends.count;
    ends.taken = 0;
}

bool decode_waiting_end(struct batch *batch)
{
    if (ends.taken == ends.ripe)
        return false;

    struct span span = ends.spans[ends.taken++];
    if (timebase_is_valid(span))
        batch_add_nvtx_end(batch, span.start_ns, span);
    return true;
}

void decode_event(struct batch *batch, struct lane *lane, const struct event *event)
{
    const void *body = event;

    switch ((enum event_type)event->type) {
    case EVENT_WORK:
        decode_work(lane, body);
        break;
    case EVENT_LAUNCH:
        launches_describe(body);
        break;
    case EVENT_NO_WORK:
        launches_cancel(((const struct work_event *)body)->correlation_id);
        break;
    case EVENT_CALL:
        decode_call(batch, lane->thread_id, body);
        break;
    case EVENT_STACK:
        site_learn_caller(body);
        break;
    case EVENT_NVTX_START:
        decode_start(batch, lane, body);
        break;
    case EVENT_NVTX_POP:
        decode_pop(batch, lane, body);
        break;
    case EVENT_NVTX_END:
        queue_end(body);
        break;
    }
}
