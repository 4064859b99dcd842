#include "fleet/ship_table.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/command.h"
#include "fleet/ship_ledger.h"

#define NS_PER_MINUTE (60 * NS_PER_S)
#define HISTORY_WINDOW_NS (60 * NS_PER_MINUTE)
#define DETAIL_WINDOW_NS (10 * NS_PER_MINUTE)
#define PROCESS_WINDOW_NS (24 * HISTORY_WINDOW_NS)
/* How long after its end a window counts as closed. Nearly all of its rows have come by then. */
#define CLOSING_NS NS_PER_MINUTE
/* The rows of a table's settled windows that one run reads in vain, looking for late ones. */
#define RECHECK_ROWS 500000

struct table_run {
    struct shipment *shipment;
    const struct fleet_table *table;
    int64_t window_ns, end_ns;
    struct scan probe, rows;
    struct ledger ledger;
    int64_t budget;
    struct problem *problem;
};

static int64_t window_of(const struct fleet_table *table)
{
    if (table->dating != DATED_BY_TIME)
        return PROCESS_WINDOW_NS;
    return table->detail ? DETAIL_WINDOW_NS : HISTORY_WINDOW_NS;
}

int64_t shipment_end_ns(const struct shipment *shipment, bool detail)
{
    int64_t closed_ns = shipment->now_ns - CLOSING_NS;

    if (shipment->given_until_ns)
        return MIN(shipment->given_until_ns, INT64_MAX - PROCESS_WINDOW_NS) + 1;
    return closed_ns - closed_ns % (detail ? DETAIL_WINDOW_NS : HISTORY_WINDOW_NS);
}

static void seek_window(const struct table_run *run, struct scan *scan, int64_t start_ns)
{
    scan_seek(scan, start_ns, MIN(start_ns + run->window_ns, run->end_ns) - 1);
}

/* A table whose rows lapse can need a change where the node has none, so it follows `processes`. */
static int list_windows(struct table_run *run)
{
    const struct fleet_table *guide =
        run->table->upkeep.lapses ? fleet_table_find("processes") : run->table;
    struct scan scan;
    int status = scan_open(&scan, &run->shipment->source, guide, false, run->problem);

    for (int64_t from_ns = 0; status == 0; from_ns += run->window_ns) {
        scan_seek(&scan, from_ns, run->end_ns - 1);
        status = scan_next(&scan, run->problem);
        if (status <= 0)
            break;
        from_ns = scan.time_ns - scan.time_ns % run->window_ns;
        status = ledger_add(&run->ledger, from_ns, run->problem);
    }
    scan_close(&scan);
    return status;
}

/* After the rows are read, so that a process evicted in between keeps what it has shipped. */
static int note_processes(struct table_run *run, int64_t start_ns)
{
    struct scan scan;
    int error =
        scan_open(&scan, &run->shipment->source, fleet_table_find("processes"), true, run->problem);

    if (error == 0) {
        seek_window(run, &scan, start_ns);
        error = parquet_note_processes(&run->shipment->parquet, &scan, run->problem);
    }
    scan_close(&scan);
    return error;
}

static int put_merged(struct table_run *run, const char *path, int new_fd, int old_fd)
{
    int fd = parquet_merge(&run->shipment->parquet, run->table, new_fd, old_fd, run->problem);

    if (fd < 0)
        return fd;

    int error = target_put_file(&run->shipment->target, path, fd, run->problem);
    close(fd);
    return error;
}

static int put(struct table_run *run, int64_t start_ns, const char *path, int new_fd)
{
    int old_fd = open(path, O_RDONLY | O_CLOEXEC);

    if (old_fd < 0 && errno == ENOENT)
        return target_put_file(&run->shipment->target, path, new_fd, run->problem);
    if (old_fd < 0)
        return problem_set(run->problem, -errno, "cannot open %s: %s", path, strerror(errno));

    int error = run->table->upkeep.lapses ? note_processes(run, start_ns) : 0;
    if (error == 0)
        error = put_merged(run, path, new_fd, old_fd);
    close(old_fd);
    return error;
}

static int rewrite(struct table_run *run, struct ledger_entry *entry, const char *path)
{
    struct shipment *shipment = run->shipment;

    seek_window(run, &run->rows, entry->start_ns);

    int fd = parquet_write(&shipment->parquet, &run->rows, shipment->source.host, run->problem);
    if (fd < 0)
        return fd;

    int error = put(run, entry->start_ns, path, fd);
    close(fd);
    if (error == 0) {
        entry->digest = run->rows.digest;
        entry->stamp = ledger_stamp_of(path);
        shipment->files++;
        shipment->rows += run->rows.rows;
    }
    return error;
}

/* Returns 1 if the node's rows are not those that the entry stands for, 0 or -errno. */
static int has_changed(struct table_run *run, const struct ledger_entry *entry)
{
    int status;

    seek_window(run, &run->probe, entry->start_ns);
    while ((status = scan_next(&run->probe, run->problem)) > 0)
        continue;
    return status < 0 ? status : run->probe.digest != entry->digest;
}

/* Whether it was read a whole window after its end. A process changes however old it is. */
static bool is_settled(const struct table_run *run, const struct ledger_entry *entry)
{
    return run->table->dating == DATED_BY_TIME && entry->stamp &&
           entry->checked_ns >= entry->start_ns + 2 * run->window_ns;
}

static int visit(struct table_run *run, struct ledger_entry *entry)
{
    struct shipment *shipment = run->shipment;
    char path[PATH_MAX];
    int status =
        target_path(&shipment->target, run->table->name, entry->start_ns, path, run->problem);

    if (status < 0)
        return status;

    bool intact = ledger_stamp_of(path) == entry->stamp, settled = is_settled(run, entry);
    if (intact && settled && run->budget <= 0)
        return 0;
    status = intact ? has_changed(run, entry) : 1;
    if (settled && status == 0)
        run->budget -= run->probe.rows;
    if (status > 0)
        status = rewrite(run, entry, path);
    /* A window that was cut short is not settled, however late it was read. */
    if (status == 0)
        entry->checked_ns = entry->start_ns + run->window_ns <= run->end_ns ? shipment->now_ns : 0;
    if (status != -EBADMSG)
        return status;
    say("cannot update %s; if it is damaged, remove it: %s", path, run->problem->message);
    shipment->files_stuck++;
    return 0;
}

static int by_start(const void *a, const void *b)
{
    const struct ledger_entry *left = a, *right = b;

    return (left->start_ns > right->start_ns) - (left->start_ns < right->start_ns);
}

static int by_check(const void *a, const void *b)
{
    const struct ledger_entry *left = a, *right = b;

    if (left->checked_ns != right->checked_ns)
        return left->checked_ns < right->checked_ns ? -1 : 1;
    return by_start(a, b);
}

static int visit_all(struct table_run *run)
{
    struct ledger *ledger = &run->ledger;
    const struct target *target = &run->shipment->target;
    struct problem later;
    int error = 0;

    ledger_recall(ledger, target, run->table->name);
    qsort(ledger->entries, ledger->count, sizeof(*ledger->entries), by_check);
    for (size_t i = 0; error == 0 && i < ledger->count; i++)
        error = visit(run, &ledger->entries[i]);
    qsort(ledger->entries, ledger->count, sizeof(*ledger->entries), by_start);

    int stored = ledger_store(ledger, target, run->table->name, error < 0 ? &later : run->problem);
    return error < 0 ? error : stored;
}

int shipment_add_table(struct shipment *shipment, const struct fleet_table *table,
                       struct problem *problem)
{
    struct table_run run = {
        .shipment = shipment,
        .table = table,
        .window_ns = window_of(table),
        .end_ns = shipment_end_ns(shipment, table->detail),
        .budget = RECHECK_ROWS,
        .problem = problem,
    };
    int error = target_add_table(&shipment->target, table->name, problem);

    if (error == 0)
        error = scan_open(&run.probe, &shipment->source, table, false, problem);
    if (error == 0)
        error = scan_open(&run.rows, &shipment->source, table, true, problem);
    if (error == 0)
        error = list_windows(&run);
    if (error == 0 && run.ledger.count > 0)
        error = visit_all(&run);
    ledger_free(&run.ledger);
    scan_close(&run.rows);
    scan_close(&run.probe);
    return error;
}
