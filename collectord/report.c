#include "collectord/report.h"

#include <assert.h>
#include <unistd.h>

#include "proto/control.pb-c.h"

#define FACTS_MAX (32 + LOSS_CAUSE_COUNT)
#define NOTES_MAX (8 + SAMPLER_FAULTS_KEPT)
#define LOST_NAME_SIZE (sizeof("lost_") + WORD_SIZE)

/* A Status, and all that it points to. */
struct report {
    Wl__Status status;
    Wl__Fact facts[FACTS_MAX], *fact_list[FACTS_MAX];
    struct problem notes[NOTES_MAX];
    char *note_list[NOTES_MAX];
    char lost_names[LOSS_CAUSE_COUNT][LOST_NAME_SIZE];
};

static Wl__Fact *add_fact(struct report *report, const char *name, Wl__Fact__ValueCase type)
{
    assert(report->status.n_facts < FACTS_MAX);

    Wl__Fact *fact = &report->facts[report->status.n_facts];
    report->fact_list[report->status.n_facts++] = fact;
    wl__fact__init(fact);
    fact->name = (char *)name;
    fact->value_case = type;
    return fact;
}

/* NULL, a negative size and a time of 0 stand for no value. */
static void add_text(struct report *report, const char *name, const char *text)
{
    add_fact(report, name, text ? WL__FACT__VALUE_TEXT : 0)->text = (char *)text;
}

static void add_count(struct report *report, const char *name, int64_t count)
{
    add_fact(report, name, WL__FACT__VALUE_COUNT)->count = count;
}

static void add_bytes(struct report *report, const char *name, int64_t bytes)
{
    add_fact(report, name, bytes >= 0 ? WL__FACT__VALUE_BYTES : 0)->bytes = bytes;
}

static void add_time(struct report *report, const char *name, int64_t time_ns)
{
    add_fact(report, name, time_ns ? WL__FACT__VALUE_TIME_NS : 0)->time_ns = time_ns;
}

static struct problem *new_note(struct report *report)
{
    assert(report->status.n_notes < NOTES_MAX);

    struct problem *note = &report->notes[report->status.n_notes];
    report->note_list[report->status.n_notes++] = note->message;
    return note;
}

static uint64_t sum(const uint64_t *counts, size_t size)
{
    uint64_t total = 0;

    for (size_t i = 0; i < size; i++)
        total += counts[i];
    return total;
}

static void add_store(struct report *report, const struct snapshot *snapshot)
{
    const struct store_status *store = &snapshot->store;

    add_text(report, "db", snapshot->config->db_path);
    add_bytes(report, "db_bytes", store->db_bytes);
    add_bytes(report, "wal_bytes", store->wal_bytes);
    add_bytes(report, "max_bytes",
              store->max_size == MAX_SIZE_NONE ? -1 : (int64_t)store->max_size);
    add_bytes(report, "disk_free_bytes", snapshot->disk_free_bytes);
    add_time(report, "oldest_detail_ns", store->oldest_detail_ns);
    add_time(report, "newest_detail_ns", store->newest_detail_ns);
    add_time(report, "last_commit_ns", store->last_commit_ns);
    add_count(report, "commits", store->commits);
    add_count(report, "failed_commits", store->failed_commits);
    add_count(report, "stored", sum(store->stored, CATEGORY_COUNT));
    add_count(report, "evicted", sum(store->evicted, CATEGORY_COUNT));
    add_count(report, "losses", sum(store->losses, LOSS_CAUSE_COUNT));
    for (int cause = 1; cause < LOSS_CAUSE_COUNT; cause++) {
        char word[WORD_SIZE];

        snprintf(report->lost_names[cause], LOST_NAME_SIZE, "lost_%s", cause_word(cause, word));
        add_count(report, report->lost_names[cause], store->lost[cause]);
    }
}

static const char *nvml_word(const struct sampler_status *sampler)
{
    static const char *const words[] = {
        [SAMPLER_OFF] = "off",
        [SAMPLER_STARTING] = "starting",
        [SAMPLER_ABSENT] = "absent",
        [SAMPLER_RUNNING] = "sampling",
    };

    if (sampler->hung_call)
        return "hung";
    if (sampler->state == SAMPLER_RUNNING && sampler->gpus == 0 && sampler->fault_count > 0)
        return "failing";
    return words[sampler->state];
}

static void add_facts(struct report *report, const struct snapshot *snapshot)
{
    add_text(report, "state", snapshot->state->name);
    add_text(report, "version", WARPLINE_VERSION);
    add_count(report, "pid", getpid());
    add_time(report, "started_ns", snapshot->started_ns);
    add_count(report, "connections", snapshot->clients.connections);
    add_count(report, "agents", snapshot->clients.agents);
    add_count(report, "refused", snapshot->clients.refused);
    add_count(report, "received_bytes", snapshot->clients.bytes_received);
    add_count(report, "stalled_processes", snapshot->store.stalled_processes);
    add_store(report, snapshot);
    add_text(report, "nvml", nvml_word(&snapshot->sampler));
    add_count(report, "gpus", snapshot->sampler.gpus);
    add_text(report, "metrics", snapshot->config->metrics);
}

static void add_notes(struct report *report, const struct snapshot *snapshot)
{
    const struct store_status *store = &snapshot->store;
    const struct sampler_status *sampler = &snapshot->sampler;

    if (snapshot->state != &snapshot_states[STORE_WRITING])
        problem_set(new_note(report), 0, "%s", snapshot->state->meaning);
    if (*store->last_failure.message)
        problem_set(new_note(report), 0, "The last commit to fail: %s",
                    store->last_failure.message);
    if (*store->set_aside.message)
        problem_set(new_note(report), 0, "A corrupt database was set aside: %s",
                    store->set_aside.message);
    if (sampler->hung_call)
        problem_set(new_note(report), 0, "NVML: %s does not return, so no GPU is being sampled.",
                    sampler->hung_call);
    for (size_t i = 0; i < sampler->fault_count && i < SAMPLER_FAULTS_KEPT; i++)
        problem_set(new_note(report), 0, "NVML: %s", sampler->faults[i].message);
}

void report_send(struct channel *channel, const struct snapshot *snapshot)
{
    struct report report = {.status = WL__STATUS__INIT};
    Wl__Reply reply = WL__REPLY__INIT;

    report.status.healthy = snapshot->state->healthy;
    report.status.facts = report.fact_list;
    report.status.notes = report.note_list;
    add_facts(&report, snapshot);
    add_notes(&report, snapshot);
    reply.status = &report.status;
    channel_send(channel, &reply.base);
}
