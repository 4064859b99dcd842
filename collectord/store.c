#include "collectord/store.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "collectord/gpus.h"
#include "collectord/kinds.h"
#include "collectord/live.h"
#include "collectord/notes.h"
#include "collectord/roster.h"
#include "collectord/space.h"

#define STALL_NS (60 * NS_PER_S)
#define SHEDDING_SHOWN_NS (2 * NS_PER_S)
#define BATCH_MIN_SIZE (4 * KIB)

#define SHED WL__LOSS_CAUSE__LOSS_CAUSE_SHED
#define READER_BLOCKED WL__LOSS_CAUSE__LOSS_CAUSE_READER_BLOCKED

struct store {
    char *path;
    uint64_t max_size;
    struct live *live;
    struct roster *roster;
    struct store_status status;
    bool backed_up, stopping;
    bool just_failed, failing;
    bool notes_are_full;
    int64_t shed_at_ns;   /* monotonic */
    int64_t first_in_use; /* the bytes of the file in use before the transaction */
    int64_t written_size; /* what the transaction has added to them */
};

static void measure_contents(struct store *store)
{
    struct live *live = store->live;
    const int64_t *span = sql_run(live->sql,
                                  "SELECT min(oldest_ns), max(newest_ns) FROM coverage_rows "
                                  "WHERE oldest_ns <= newest_ns",
                                  NULL, 0);

    if (!span)
        return;
    store->status.oldest_detail_ns = span[0];
    store->status.newest_detail_ns = span[1];
    store->first_in_use = space_in_use(live->sql);
    store->notes_are_full = space_of(live->sql, ACCOUNT_NOTES) > live->budget.notes;
}

static int open_live(struct store *store, struct problem *problem)
{
    struct live *live;
    int error = live_open(store->path, store->max_size, &live, &store->status.set_aside, problem);

    if (error < 0)
        return error;
    live_close(store->live);
    store->live = live;
    store->status.max_size = live->budget.max_size;
    measure_contents(store);
    error = sql_commit(live->sql, problem);
    wal_checkpoint(live->wal, true);
    return error;
}

static int explain_memory(struct problem *problem)
{
    return problem_set(problem, -ENOMEM, "out of memory");
}

static int open_files(struct store *store, const struct config *config, struct problem *problem)
{
    store->max_size = config->max_size;
    store->path = strdup(config->db_path);

    int error = store->path ? open_live(store, problem) : explain_memory(problem);
    if (error < 0)
        return error;
    /* Only now, with the database locked, is the roster's file ours. */
    store->roster = roster_new(store->path);
    return store->roster ? 0 : explain_memory(problem);
}

int store_open(const struct config *config, struct store **result, struct problem *problem)
{
    struct store *store = calloc(1, sizeof(*store));
    int error = store ? open_files(store, config, problem) : explain_memory(problem);

    if (error < 0)
        store_close(store);
    else
        *result = store;
    return error;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    live_close(store->live);
    roster_free(store->roster);
    free(store->path);
    free(store);
}

static bool can_take_rollups(const struct live *live)
{
    return !wal_is_blocked(live->wal) || wal_can_hold_rollups(live->wal);
}

static int explain_reader(const struct store *store, struct problem *problem)
{
    return problem_set(problem, -EAGAIN,
                       "a reader holds a transaction open on %s, and nothing can be written until "
                       "it ends",
                       store->path);
}

int store_admit(struct store *store, const struct peer *peer, const Wl__Hello *hello,
                struct problem *problem)
{
    struct live *live = store->live;

    if (!can_take_rollups(live))
        return explain_reader(store, problem);
    if (!wal_is_blocked(live->wal) || processes_find(&live->processes, peer, hello) != 0)
        return 0;
    return roster_add(store->roster, peer, hello) == 0 ? 0 : explain_reader(store, problem);
}

struct process *store_join(struct store *store, const struct peer *peer, const Wl__Hello *hello)
{
    return processes_join(&store->live->processes, peer, hello);
}

void store_leave(struct store *store, struct process *process, const char *refusal)
{
    struct problem note;

    if (refusal[0] != '\0') {
        problem_set(&note, 0, "collectord dropped the connection: %s", refusal);
        notes_add_diagnostic(store->live->sql, process->id, wall_ns(), sql_string(note.message));
    }
    processes_leave(&store->live->processes, process);
}

void store_set_backed_up(struct store *store, bool backed_up)
{
    store->backed_up = backed_up;
}

/* A loss of unknown size, from the process's previous batch to this one. */
static void note_hole(struct live *live, const struct process *process, const Wl__Batch *batch,
                      Wl__LossCause cause)
{
    const Wl__Loss loss = {
        .cause = cause, .start_ns = process->heard_ns, .end_ns = time_or_now(batch->time_ns)};

    notes_add_loss(live->sql, &live->counts, process->id, &loss);
}

/*
 * The agent has let go of batches that this file never had: it was replaced while the job ran,
 * or a transaction that a reader had blocked was lost.
 */
static void note_gap(struct live *live, const struct process *process, const Wl__Batch *batch)
{
    struct problem note;

    problem_set(&note, 0, "batches %" PRIu64 " to %" PRIu64 " are not in this database",
                process->taken + 1, batch->number - 1);
    notes_add_diagnostic(live->sql, process->id, batch->time_ns, sql_string(note.message));
    note_hole(live, process, batch, WL__LOSS_CAUSE__LOSS_CAUSE_UNKNOWN);
}

/* Why the batch's detail cannot be kept, or NO_LOSS. */
static Wl__LossCause judge(struct store *store, struct process *process, const Wl__Batch *batch,
                           const struct survey *survey)
{
    struct live *live = store->live;
    bool too_fast = pace_is_too_fast(&process->pace, batch->time_ns, wall_ns(), survey->records,
                                     !live->budget.capped);

    if (wal_is_blocked(live->wal)) {
        int64_t size = (int64_t)detail_size(live->detail) + survey->size;

        return wal_can_hold_detail(live->wal, size) ? NO_LOSS : READER_BLOCKED;
    }
    return (too_fast && store->backed_up) || survey->size > live->budget.wal / 2 ? SHED : NO_LOSS;
}

static void add_contents(struct store *store, struct process *process, const Wl__Batch *batch,
                         const struct survey *survey)
{
    struct live *live = store->live;
    Wl__LossCause cause = judge(store, process, batch, survey);

    process->newest_ns = MAX(process->newest_ns, survey->newest_ns);
    dictionary_enter(live->dictionary, process, batch, survey->newest_ns);
    stats_add_batch(live->stats, process->id, batch);
    usage_add_batch(live->usage, process->id, batch);
    detail_add_records(live->detail, process, batch, cause);
    detail_add_ends(live->detail, process, batch);
    if (!store->notes_are_full)
        notes_add_batch(live->sql, live->dictionary, process->id, batch);
    store->written_size = space_in_use(live->sql) - store->first_in_use;
}

static void release_early(struct process *process, const struct survey *survey)
{
    process->unreleased_size += MAX(survey->size, (int64_t)BATCH_MIN_SIZE);
    if (process->exited || process->unreleased_size >= (int64_t)UNRELEASED_MAX_SIZE) {
        process->released = process->taken;
        process->unreleased_size = 0;
    }
}

static void take_batch(struct store *store, struct process *process, const Wl__Batch *batch)
{
    struct live *live = store->live;
    const struct survey survey = batch_survey(batch);

    if (batch->number > process->taken + 1)
        note_gap(live, process, batch);
    if (can_take_rollups(live)) {
        add_contents(store, process, batch, &survey);
    } else {
        detail_add_records(live->detail, process, batch, READER_BLOCKED);
        note_hole(live, process, batch, READER_BLOCKED);
    }
    for (size_t i = 0; i < batch->n_losses; i++)
        notes_add_loss(live->sql, &live->counts, process->id, batch->losses[i]);
    processes_take(&live->processes, process, batch);
    live->counts.batches++;
    if (wal_is_blocked(live->wal) && !sql_has_failed(live->sql))
        release_early(process, &survey);
}

int store_add_batch(struct store *store, struct process *process, const Wl__Batch *batch,
                    struct problem *problem)
{
    const struct dictionary *dictionary = store->live->dictionary;

    if (batch->number <= process->taken)
        return 0;
    if (process->exited)
        return problem_set(problem, -EPROTO, "a batch follows the last one");
    if (dictionary_check_names(dictionary, process, problem) < 0)
        return -EPROTO;
    take_batch(store, process, batch);
    return process->exited ? 0 : dictionary_check_names(dictionary, process, problem);
}

void store_add_samples(struct store *store, const struct gpu_sample *samples, size_t count)
{
    if (can_take_rollups(store->live))
        gpus_add_samples(store->live->sql, store->live->system.nodename, samples, count);
}

bool store_cut_absent(struct store *store, bool all)
{
    return processes_cut_absent(&store->live->processes, all);
}

bool store_is_full(const struct store *store)
{
    const struct live *live = store->live;
    int64_t size = (int64_t)(stats_size(live->stats) + usage_size(live->usage));

    if (!wal_is_blocked(live->wal))
        size += (int64_t)detail_size(live->detail) + store->written_size;
    return sql_has_failed(live->sql) || size >= live->budget.transaction;
}

static void flush_rollups(struct live *live)
{
    int64_t mark = space_mark(live->sql);

    stats_flush(live->stats);
    usage_flush(live->usage);
    space_charge(live->sql, ACCOUNT_HISTORY, mark);
}

static void publish_loss(struct store *store, Wl__LossCause cause)
{
    struct counts *counts = &store->live->counts;

    store->status.lost[cause] += counts->lost[cause];
    store->status.losses[cause] += counts->losses[cause];
    counts->lost[cause] = counts->losses[cause] = 0;
}

static void note_success(struct store *store)
{
    struct store_status *status = &store->status;
    const struct counts *counts = &store->live->counts;

    processes_settle(&store->live->processes);
    roster_clear(store->roster);
    if (!wal_take_written(store->live->wal))
        return;
    if (counts->losses[SHED] > 0)
        store->shed_at_ns = monotonic_ns();
    store->failing = false;
    status->last_commit_ns = wall_ns();
    status->commits++;
    status->batches += counts->batches;
    for (size_t category = 0; category < CATEGORY_COUNT; category++) {
        status->stored[category] += counts->stored[category];
        status->evicted[category] += counts->evicted[category];
    }
    for (Wl__LossCause cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
        publish_loss(store, cause);
}

/* If no new file can be made, the old one stays open and fails every commit, which tries again. */
static void replace_corrupt(struct store *store, struct problem *problem)
{
    const struct problem cause = *problem;
    struct problem failure;

    if (live_set_aside(store->live, store->path, &cause, &store->status.set_aside, &failure) < 0 ||
        open_live(store, &failure) < 0)
        *problem = failure;
    else
        store->failing = false;
}

static void note_failure(struct store *store, int error, struct problem *problem)
{
    dictionary_forget(store->live->dictionary);
    usage_forget(store->live->usage);
    processes_clear(&store->live->processes);
    store->failing = true;
    if (error == -EUCLEAN)
        replace_corrupt(store, problem);
    store->status.failed_commits++;
    store->status.last_failure = *problem;
}

static bool must_wait(struct store *store)
{
    struct live *live = store->live;

    return wal_is_blocked(live->wal) && !store->stopping && !sql_has_failed(live->sql) &&
           !wal_can_resume(live->wal, (int64_t)detail_size(live->detail));
}

int store_commit(struct store *store, struct problem *problem)
{
    struct live *live = store->live;

    flush_rollups(live);
    if (must_wait(store)) {
        publish_loss(store, READER_BLOCKED);
        return explain_reader(store, problem);
    }
    roster_restore(store->roster, &live->processes);
    processes_save(&live->processes);
    retention_make_room(&live->retention);
    detail_flush(live->detail);
    retention_enforce(&live->retention);
    measure_contents(store);

    int error = sql_commit(live->sql, problem);
    if (error < 0)
        note_failure(store, error, problem);
    else
        note_success(store);
    store->live->counts = (struct counts){0};
    store->written_size = 0;
    store->just_failed = error < 0;
    return error;
}

void store_stop_waiting(struct store *store)
{
    store->stopping = true;
}

bool store_checkpoint(struct store *store)
{
    struct live *live = store->live;

    /* On a full disk, the room that the WAL already has is the only room there is. */
    wal_checkpoint(live->wal, store->just_failed || live->retention.unfinished ||
                                  store->status.db_bytes > (uint64_t)live->budget.database);
    return live->retention.unfinished && !store->just_failed && !wal_is_blocked(live->wal);
}

static uint64_t size_of_file(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? status.st_size : 0;
}

static enum store_state state_of(const struct store *store)
{
    if (wal_is_blocked(store->live->wal))
        return STORE_READER_BLOCKED;
    if (store->failing)
        return STORE_FAILING;
    if (store->shed_at_ns != 0 && monotonic_ns() - store->shed_at_ns < SHEDDING_SHOWN_NS)
        return STORE_SHEDDING;
    return STORE_WRITING;
}

const struct store_status *store_read_status(struct store *store)
{
    const char *path = sqlite3_db_filename(sql_database(store->live->sql), "main");
    struct store_status *status = &store->status;

    status->state = state_of(store);
    status->db_bytes = size_of_file(path);
    status->wal_bytes = size_of_file(sqlite3_filename_wal(path));
    status->stalled_processes =
        processes_count_stalled(&store->live->processes, wall_ns() - STALL_NS);
    status->may_stall =
        processes_count_stalled(&store->live->processes, INT64_MAX) > status->stalled_processes;
    return status;
}
