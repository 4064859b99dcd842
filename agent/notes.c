#include "agent/notes.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "proto/frame.h"

#define MESSAGE_SIZE 512
#define DIAGNOSTICS_MAX 32
/* Past this many, losses of one kind merge across the time between them. Each kind fits after. */
#define SEPARATE_LOSSES_MAX 64

_Static_assert(SEPARATE_LOSSES_MAX + 2 * LOSS_CAUSE_COUNT * (CATEGORY_COUNT - 1) <= BATCH_MAX_NOTES,
               "every kind of loss has room");

static enum verbosity verbosity;

static struct {
    /* Taken last: nothing else is locked under it. A forked child never takes it. */
    pthread_mutex_t lock;

    Wl__Loss losses[BATCH_MAX_NOTES];
    size_t loss_count;
    Wl__LevelChange changes[BATCH_MAX_NOTES];
    size_t change_count;
    Wl__Diagnostic diagnostics[DIAGNOSTICS_MAX];
    char messages[DIAGNOSTICS_MAX][MESSAGE_SIZE];
    size_t diagnostic_count;

    uint64_t unread[CATEGORY_COUNT];
    Wl__LossCause gap_cause;
    int64_t gap_since_ns; /* 0 if no gap is open */
} notes = {.lock = PTHREAD_MUTEX_INITIALIZER};

void notes_set_verbosity(enum verbosity chosen)
{
    verbosity = chosen;
}

void note_log(enum verbosity needed, const char *format, ...)
{
    char message[MESSAGE_SIZE];
    va_list arguments;

    if (verbosity < needed)
        return;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, "warpline[%d]: %s\n", getpid(), message);
}

void note_diagnostic(const char *format, ...)
{
    char message[MESSAGE_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    note_log(VERBOSITY_WARN, "%s", message);

    pthread_mutex_lock(&notes.lock);
    /* When there is no room the newest replaces the one before: it tells how things ended. */
    if (notes.diagnostic_count < DIAGNOSTICS_MAX)
        notes.diagnostic_count++;
    size_t slot = notes.diagnostic_count - 1;
    wl__diagnostic__init(&notes.diagnostics[slot]);
    notes.diagnostics[slot].time_ns = wall_ns();
    notes.diagnostics[slot].message.len = strlen(message);
    notes.diagnostics[slot].message.data = memcpy(notes.messages[slot], message, strlen(message));
    pthread_mutex_unlock(&notes.lock);
}

void note_level(Wl__Level level)
{
    note_log(VERBOSITY_DEBUG, "level %s", level_name(level));

    pthread_mutex_lock(&notes.lock);
    if (notes.change_count < BATCH_MAX_NOTES)
        notes.change_count++;
    Wl__LevelChange *change = &notes.changes[notes.change_count - 1];
    wl__level_change__init(change);
    change->time_ns = wall_ns();
    change->level = level;
    pthread_mutex_unlock(&notes.lock);
}

static bool loss_absorbs(const Wl__Loss *known, const Wl__Loss *loss)
{
    if (known->cause != loss->cause || known->category != loss->category ||
        (known->records == 0) != (loss->records == 0))
        return false;
    if (notes.loss_count >= SEPARATE_LOSSES_MAX)
        return true;
    return loss->start_ns <= known->end_ns + (loss->records ? NS_PER_S : 0);
}

static void add_loss(Wl__LossCause cause, Wl__Category category, uint64_t records, int64_t start_ns,
                     int64_t end_ns)
{
    Wl__Loss loss = WL__LOSS__INIT;

    loss.cause = cause;
    loss.category = category;
    loss.records = records;
    loss.start_ns = MIN(start_ns, end_ns);
    loss.end_ns = MAX(start_ns, end_ns);
    for (size_t i = notes.loss_count; i-- > 0;) {
        Wl__Loss *known = &notes.losses[i];

        if (loss_absorbs(known, &loss)) {
            known->records += records;
            known->start_ns = MIN(known->start_ns, loss.start_ns);
            known->end_ns = MAX(known->end_ns, loss.end_ns);
            return;
        }
    }
    notes.losses[notes.loss_count++] = loss;
}

void note_loss(Wl__LossCause cause, Wl__Category category, uint64_t records, int64_t start_ns,
               int64_t end_ns)
{
    pthread_mutex_lock(&notes.lock);
    add_loss(cause, category, records, start_ns, end_ns);
    pthread_mutex_unlock(&notes.lock);
}

void note_unread(Wl__Category category, uint64_t records, int64_t start_ns, int64_t end_ns)
{
    pthread_mutex_lock(&notes.lock);
    notes.unread[category] += records;
    add_loss(WL__LOSS_CAUSE__LOSS_CAUSE_AGENT_FULL, category, records, start_ns, end_ns);
    pthread_mutex_unlock(&notes.lock);
}

static void extend_gap(void)
{
    int64_t now = wall_ns();

    if (notes.gap_since_ns) {
        add_loss(notes.gap_cause, WL__CATEGORY__CATEGORY_NONE, 0, notes.gap_since_ns, now);
        notes.gap_since_ns = now;
    }
}

void note_gap_open(Wl__LossCause cause)
{
    pthread_mutex_lock(&notes.lock);
    extend_gap();
    notes.gap_cause = cause;
    if (!notes.gap_since_ns)
        notes.gap_since_ns = wall_ns();
    pthread_mutex_unlock(&notes.lock);
}

void note_gap_close(void)
{
    pthread_mutex_lock(&notes.lock);
    extend_gap();
    notes.gap_since_ns = 0;
    pthread_mutex_unlock(&notes.lock);
}

bool notes_are_waiting(void)
{
    pthread_mutex_lock(&notes.lock);
    bool waiting = notes.loss_count || notes.change_count || notes.diagnostic_count;
    pthread_mutex_unlock(&notes.lock);
    return waiting;
}

void notes_attach(Wl__Batch *batch)
{
    static Wl__Loss *losses[BATCH_MAX_NOTES];
    static Wl__LevelChange *changes[BATCH_MAX_NOTES];
    static Wl__Diagnostic *diagnostics[DIAGNOSTICS_MAX];

    pthread_mutex_lock(&notes.lock);
    extend_gap();
    for (size_t i = 0; i < notes.loss_count; i++)
        losses[i] = &notes.losses[i];
    for (size_t i = 0; i < notes.change_count; i++)
        changes[i] = &notes.changes[i];
    for (size_t i = 0; i < notes.diagnostic_count; i++)
        diagnostics[i] = &notes.diagnostics[i];
    for (size_t i = 0; i < CATEGORY_COUNT; i++)
        batch->produced[i] += notes.unread[i];
    memset(notes.unread, 0, sizeof(notes.unread));

    batch->losses = losses;
    batch->n_losses = notes.loss_count;
    batch->level_changes = changes;
    batch->n_level_changes = notes.change_count;
    batch->diagnostics = diagnostics;
    batch->n_diagnostics = notes.diagnostic_count;
}

void notes_detach(bool queued)
{
    if (queued)
        notes.loss_count = notes.change_count = notes.diagnostic_count = 0;
    pthread_mutex_unlock(&notes.lock);
}
