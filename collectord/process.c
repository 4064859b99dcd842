#include "collectord/process.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "collectord/message.h"
#include "collectord/space.h"

#define RANK_MAX_DIGITS 18

static struct process *find_live(struct processes *processes, int64_t id)
{
    struct process *process;

    LIST_FOREACH(process, &processes->live, link)
    {
        if (process->id == id)
            break;
    }
    return process;
}

static struct sql_value parse_rank(ProtobufCBinaryData text)
{
    uint64_t rank = 0;

    if (text.len == 0 || text.len > RANK_MAX_DIGITS)
        return sql_null();
    for (size_t i = 0; i < text.len; i++) {
        if (!isdigit(text.data[i]))
            return sql_null();
        rank = rank * 10 + (text.data[i] - '0');
    }
    return sql_int(rank);
}

static struct sql_value token_of(const Wl__Hello *hello)
{
    return sql_blob(hello->token.data, hello->token.len);
}

static struct sql_value container_of(const struct peer *peer)
{
    return sql_label(peer->container, strlen(peer->container));
}

int64_t processes_find(struct processes *processes, const struct peer *peer, const Wl__Hello *hello)
{
    const int64_t *known =
        SQL_RUN(processes->sql,
                "SELECT id FROM process_rows WHERE uid = ? AND token = ? AND container IS ?",
                sql_int(peer->uid), token_of(hello), container_of(peer));

    return known ? known[0] : 0;
}

static int64_t find_or_insert(struct processes *processes, const struct peer *peer,
                              const Wl__Hello *hello)
{
    struct sql *sql = processes->sql;
    int64_t known = processes_find(processes, peer, hello);

    if (known != 0)
        return known;
    SQL_RUN(
        sql,
        "INSERT INTO process_rows (uid, token, host, pid, command, job, rank, agent_version, "
        "started_ns, heard_ns, container, used_ns) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?9, ?9, ?, ?)",
        sql_int(peer->uid), token_of(hello), sql_string(processes->host), sql_int(peer->pid),
        sql_label(hello->command.data, hello->command.len),
        sql_label(hello->job.data, hello->job.len), parse_rank(hello->rank),
        sql_label(hello->agent_version.data, hello->agent_version.len),
        sql_int(time_or_now(hello->started_ns)), container_of(peer), sql_int(wall_ns()));
    return sql_inserted(sql);
}

static void load_tallies(struct sql *sql, struct process *process)
{
    for (size_t category = 1; category < CATEGORY_COUNT; category++) {
        const int64_t *row = SQL_RUN(
            sql, "SELECT produced, written FROM tally_rows WHERE process_id = ? AND category = ?",
            sql_int(process->id), sql_int(category));

        if (row)
            process->tallies[category] = (struct tally){.produced = row[0], .written = row[1]};
    }
}

static struct process *load(struct processes *processes, int64_t id)
{
    const int64_t *row =
        SQL_RUN(processes->sql,
                "SELECT state = 'exited', last_batch, heard_ns, cupti_version, names, name_bytes, "
                "(SELECT min(launch_ns) FROM recent_launch_rows WHERE process_id = ?1) "
                "FROM process_rows WHERE id = ?1",
                sql_int(id));
    struct process *process = row ? malloc(sizeof(*process)) : NULL;

    if (!process) {
        sql_fail_for_memory(processes->sql);
        return NULL;
    }
    *process = (struct process){
        .id = id,
        .exited = row[0],
        .taken = row[1],
        .committed = row[1],
        .released = row[1],
        .heard_ns = row[2],
        .cupti_version = row[3],
        .names = row[4],
        .name_bytes = row[5],
        .oldest_launch_ns = row[6],
    };
    load_tallies(processes->sql, process);
    LIST_INSERT_HEAD(&processes->live, process, link);
    return process;
}

struct process *processes_join(struct processes *processes, const struct peer *peer,
                               const Wl__Hello *hello)
{
    int64_t mark = space_mark(processes->sql);
    int64_t id = find_or_insert(processes, peer, hello);
    struct process *process = find_live(processes, id);

    if (!process)
        process = load(processes, id);
    SQL_RUN(processes->sql,
            "UPDATE process_rows SET state = 'running', ended_ns = NULL "
            "WHERE id = ? AND state = 'cut'",
            sql_int(id));
    space_charge(processes->sql, ACCOUNT_NOTES, mark);
    if (sql_has_failed(processes->sql))
        return NULL;
    process->connections++;
    return process;
}

static void mark_ended(struct sql *sql, int64_t id, const char *state, int64_t time_ns)
{
    int64_t mark = space_mark(sql);

    SQL_RUN(sql, "UPDATE process_rows SET state = ?, ended_ns = max(?, started_ns) WHERE id = ?",
            sql_string(state), sql_int(time_ns), sql_int(id));
    space_charge(sql, ACCOUNT_NOTES, mark);
}

static void cut(struct processes *processes, int64_t id)
{
    mark_ended(processes->sql, id, "cut", wall_ns());
    processes->counts->losses[WL__LOSS_CAUSE__LOSS_CAUSE_CUT]++;
}

void processes_leave(struct processes *processes, struct process *process)
{
    if (--process->connections == 0 && !process->exited)
        cut(processes, process->id);
}

static int64_t oldest_launch(const Wl__RecentLaunches *launches)
{
    int64_t oldest_ns = 0;

    for (size_t i = 0; i < launches->rows; i++) {
        int64_t launch_ns = (int64_t)launches->launch_ns[i];

        if (times_are_valid(launch_ns, 0) && (oldest_ns == 0 || launch_ns < oldest_ns))
            oldest_ns = launch_ns;
    }
    return oldest_ns;
}

void processes_take(struct processes *processes, struct process *process, const Wl__Batch *batch)
{
    process->taken = batch->number;
    process->heard_ns = time_or_now(batch->time_ns);
    if (batch->cupti_version != 0)
        process->cupti_version = batch->cupti_version;
    for (size_t i = 1; i < batch->n_produced && i < CATEGORY_COUNT; i++)
        process->tallies[i].produced = batch->produced[i];
    if (batch->recent_launches)
        process->oldest_launch_ns = oldest_launch(batch->recent_launches);
    if (batch->last) {
        process->exited = true;
        mark_ended(processes->sql, process->id, "exited", process->heard_ns);
    }
}

static bool is_gone(pid_t pid)
{
    return pid > 0 && kill(pid, 0) < 0 && errno == ESRCH;
}

bool processes_cut_absent(struct processes *processes, bool all)
{
    bool remain = false;
    const int64_t *row;
    int64_t id = 0;

    while ((row = SQL_RUN(processes->sql,
                          "SELECT id, pid FROM process_rows WHERE id > ? AND state = 'running' "
                          "ORDER BY id LIMIT 1",
                          sql_int(id)))) {
        id = row[0];
        if (find_live(processes, id))
            continue;
        if (all || is_gone((pid_t)row[1]))
            cut(processes, id);
        else
            remain = true;
    }
    return remain;
}

uint32_t processes_count_stalled(const struct processes *processes, int64_t before_ns)
{
    const struct process *process;
    uint32_t count = 0;

    LIST_FOREACH(process, &processes->live, link)
    {
        count += process->connections > 0 && !process->exited && process->oldest_launch_ns != 0 &&
                 process->oldest_launch_ns < before_ns;
    }
    return count;
}

static void save(struct sql *sql, const struct process *process)
{
    SQL_RUN(sql,
            "UPDATE process_rows SET last_batch = ?, heard_ns = ?, cupti_version = ?, names = ?, "
            "name_bytes = ?, used_ns = max(used_ns, ?) WHERE id = ?",
            sql_int(process->taken), sql_int(process->heard_ns),
            sql_nonzero(process->cupti_version), sql_int(process->names),
            sql_int(process->name_bytes), sql_int(process->newest_ns), sql_int(process->id));
    for (size_t category = 1; category < CATEGORY_COUNT; category++) {
        const struct tally *tally = &process->tallies[category];

        if (tally->produced == 0 && tally->written == 0)
            continue;
        SQL_RUN(sql,
                "INSERT INTO tally_rows (process_id, category, produced, written) "
                "VALUES (?1, ?2, ?3, ?4) "
                "ON CONFLICT (process_id, category) DO UPDATE SET produced = ?3, written = ?4",
                sql_int(process->id), sql_int(category), sql_int(tally->produced),
                sql_int(tally->written));
    }
}

void processes_save(struct processes *processes)
{
    int64_t mark = space_mark(processes->sql);
    struct process *process;

    LIST_FOREACH(process, &processes->live, link)
    {
        if (process->taken != process->committed)
            save(processes->sql, process);
    }
    space_charge(processes->sql, ACCOUNT_NOTES, mark);
}

void processes_settle(struct processes *processes)
{
    for (struct process *process = LIST_FIRST(&processes->live), *next; process; process = next) {
        next = LIST_NEXT(process, link);
        process->committed = process->released = process->taken;
        process->unreleased_size = 0;
        if (process->connections == 0) {
            LIST_REMOVE(process, link);
            free(process);
        }
    }
}

void processes_clear(struct processes *processes)
{
    for (struct process *process = LIST_FIRST(&processes->live), *next; process; process = next) {
        next = LIST_NEXT(process, link);
        free(process);
    }
    LIST_INIT(&processes->live);
}
