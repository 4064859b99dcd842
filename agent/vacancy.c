#include "agent/vacancy.h"

#include <pthread.h>
#include <stdatomic.h>

#include "agent/catalog.h"
#include "common/util.h"

/* A thread is in a call for some 100 ns before the agent hears of it, and this is long beside that.
 */
#define ALONE_NS (2 * NS_PER_MS)

static struct use {
    atomic_uint inside;
    _Atomic pthread_t last_thread; /* to leave the call while it was unwanted */
    _Atomic int64_t alone_since_ns;
} uses[CALLS_MAX];

void vacancy_enter(unsigned call)
{
    atomic_fetch_add(&uses[call].inside, 1);
}

/* A callback that is enabled in mid-call may report an exit that had no entry. */
static unsigned count_out(struct use *use)
{
    unsigned inside = atomic_load(&use->inside);

    while (inside > 0 && !atomic_compare_exchange_weak(&use->inside, &inside, inside - 1))
        continue;
    return inside > 0 ? inside - 1 : 0;
}

bool vacancy_leave(unsigned call, bool unwanted)
{
    struct use *use = &uses[call];
    unsigned others = count_out(use);
    pthread_t thread = unwanted ? pthread_self() : 0;

    if (atomic_load(&use->last_thread) != thread) {
        atomic_store(&use->alone_since_ns, monotonic_ns());
        atomic_store(&use->last_thread, thread);
    }
    return unwanted && others == 0 &&
           monotonic_ns() - atomic_load(&use->alone_since_ns) >= ALONE_NS &&
           atomic_load(&use->last_thread) == thread;
}
