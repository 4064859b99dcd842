#include "collectord/metrics.h"

#include <stdlib.h>
#include <string.h>

#include "collectord/text.h"

/* Writes one family's lines at a time. */
struct page {
    FILE *out;
    const char *family;
};

struct label {
    const char *name; /* NULL ends a list */
    const char *value;
};

#define LABELS(...) ((const struct label[]){__VA_ARGS__, {NULL, NULL}})

static void begin_family(struct page *page, const char *name, const char *help)
{
    const char *suffix = strrchr(name, '_');
    bool counts = suffix && strcmp(suffix, "_total") == 0;

    page->family = name;
    fprintf(page->out, "# HELP warpline_%s %s\n# TYPE warpline_%s %s\n", name, help, name,
            counts ? "counter" : "gauge");
}

/* Prometheus drops a whole scrape for one byte that is not UTF-8. */
static void write_label_value(FILE *out, const char *value)
{
    char *clean = text_clean((const uint8_t *)value, strlen(value));

    for (const char *next = clean; next && *next; next++) {
        if (strchr("\\\"\n", *next))
            fputc('\\', out);
        fputc(*next == '\n' ? 'n' : *next, out);
    }
    free(clean);
}

static void add_sample(const struct page *page, const struct label *labels, double value)
{
    fprintf(page->out, "warpline_%s", page->family);
    for (const struct label *label = labels; label && label->name; label++) {
        fprintf(page->out, "%s%s=\"", label == labels ? "{" : ",", label->name);
        write_label_value(page->out, label->value);
        fputs(label[1].name ? "\"" : "\"}", page->out);
    }
    fprintf(page->out, " %.16g\n", value);
}

/* A negative value is unknown, and is left out. */
static void add_single(struct page *page, const char *name, double value, const char *help)
{
    if (value < 0)
        return;
    begin_family(page, name, help);
    add_sample(page, NULL, value);
}

static void add_time(struct page *page, const char *name, int64_t time_ns, const char *help)
{
    add_single(page, name, time_ns ? (double)time_ns / NS_PER_S : -1, help);
}

static void add_by_category(struct page *page, const char *name, const uint64_t *counts,
                            const char *help)
{
    char word[WORD_SIZE];

    begin_family(page, name, help);
    for (int i = 1; i < CATEGORY_COUNT; i++)
        add_sample(page, LABELS({"category", category_word(i, word)}), counts[i]);
}

static void add_by_cause(struct page *page, const char *name, const uint64_t *counts,
                         const char *help)
{
    char word[WORD_SIZE];

    begin_family(page, name, help);
    for (int i = 1; i < LOSS_CAUSE_COUNT; i++)
        add_sample(page, LABELS({"cause", cause_word(i, word)}), counts[i]);
}

static void add_service(struct page *page, const struct snapshot *snapshot)
{
    const struct clients_status *clients = &snapshot->clients;

    begin_family(page, "info", "The version of collectord, and its database.");
    add_sample(page, LABELS({"version", WARPLINE_VERSION}, {"db", snapshot->config->db_path}), 1);
    begin_family(page, "state", "1 for the state that collectord is in.");
    for (int i = 0; i < STATE_COUNT; i++)
        add_sample(page, LABELS({"state", snapshot_states[i].name}),
                   snapshot->state == &snapshot_states[i]);
    add_single(page, "healthy", snapshot->state->healthy, "0 while records do not reach the disk.");
    add_time(page, "start_time_seconds", snapshot->started_ns, "When collectord started.");
    add_single(page, "connections", clients->connections, "Open connections.");
    add_single(page, "max_connections", snapshot->config->max_connections, "Their limit.");
    add_single(page, "agents", clients->agents, "Connected processes.");
    add_single(page, "accepted_connections_total", clients->accepted, "Connections accepted.");
    add_single(page, "refused_connections_total", clients->refused,
               "Clients dropped for breaking a rule or a limit.");
    add_single(page, "received_bytes_total", clients->bytes_received, "Bytes read from clients.");
}

static void add_records(struct page *page, const struct store_status *store)
{
    add_by_category(page, "stored_records_total", store->stored, "Detail rows committed.");
    add_by_category(page, "evicted_records_total", store->evicted, "Rows removed by retention.");
    add_by_cause(page, "lost_records_total", store->lost,
                 "Records lost, where their number is known.");
    add_by_cause(page, "losses_total", store->losses, "Reports of a loss, of known size or not.");
    add_single(page, "batches_total", store->batches, "Batches committed.");
    add_single(page, "stalled_processes", store->stalled_processes,
               "Connected processes with a launch that has been unfinished for over a minute.");
    add_time(page, "oldest_detail_time_seconds", store->oldest_detail_ns, "Where detail begins.");
    add_time(page, "newest_detail_time_seconds", store->newest_detail_ns, "Where detail ends.");
}

static void add_disk(struct page *page, const struct snapshot *snapshot)
{
    const struct store_status *store = &snapshot->store;

    add_single(page, "commits_total", store->commits, "Transactions committed.");
    add_single(page, "failed_commits_total", store->failed_commits, "Transactions that failed.");
    add_time(page, "last_commit_time_seconds", store->last_commit_ns,
             "The time of the last commit.");
    add_single(page, "database_bytes", store->db_bytes, "The size of the database file.");
    add_single(page, "wal_bytes", store->wal_bytes, "The size of its WAL.");
    if (store->max_size != MAX_SIZE_NONE)
        add_single(page, "max_size_bytes", store->max_size, "The cap on the two together.");
    add_single(page, "disk_bytes", snapshot->disk_bytes, "The size of their file system.");
    add_single(page, "disk_free_bytes", snapshot->disk_free_bytes, "The room that is left on it.");
    add_single(page, "database_set_aside", *store->set_aside.message != '\0',
               "1 if a corrupt database was set aside since collectord started.");
}

#define READING(field) offsetof(struct gpu_sample, field)

static const struct {
    const char *name;
    size_t offset;
    double per_unit;
    const char *help;
} readings[] = {
    {"gpu_utilization_ratio", READING(gpu_percent), 100, "The share of time that a kernel ran."},
    {"gpu_memory_used_bytes", READING(memory_used_bytes), 1, "Device memory in use."},
    {"gpu_power_watts", READING(power_mw), 1000, "Power drawn."},
    {"gpu_temperature_celsius", READING(temperature_c), 1, "The temperature of the die."},
    {"gpu_throttle_reasons", READING(throttle_reasons), 1, "NVML's bits for why clocks are low."},
};

static void add_reading(const struct page *page, const struct gpu_sample *sample, size_t reading)
{
    int64_t value;
    char gpu[WORD_SIZE];

    memcpy(&value, (const char *)sample + readings[reading].offset, sizeof(value));
    snprintf(gpu, sizeof(gpu), "%u", sample->index);
    if (value != SAMPLE_UNKNOWN)
        add_sample(page, LABELS({"gpu", gpu}, {"name", sample->name}),
                   value / readings[reading].per_unit);
}

static void add_gpus(struct page *page, const struct sampler_status *sampler)
{
    add_single(page, "sampled_gpus", sampler->gpus, "GPUs that NVML answers for.");
    add_single(page, "nvml_hung", sampler->hung_call != NULL, "1 while a call to NVML hangs.");
    add_single(page, "nvml_faults_total", sampler->fault_count, "Distinct failures of NVML calls.");
    for (size_t reading = 0; sampler->gpus > 0 && reading < ARRAY_SIZE(readings); reading++) {
        begin_family(page, readings[reading].name, readings[reading].help);
        for (size_t i = 0; i < sampler->gpus; i++)
            add_reading(page, &sampler->latest[i], reading);
    }
}

void metrics_write(FILE *out, const struct snapshot *snapshot)
{
    struct page page = {.out = out};

    add_service(&page, snapshot);
    add_records(&page, &snapshot->store);
    add_disk(&page, snapshot);
    add_gpus(&page, &snapshot->sampler);
}
