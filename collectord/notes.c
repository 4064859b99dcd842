#include "collectord/notes.h"

#include <sys/param.h>

#include "collectord/message.h"
#include "collectord/space.h"
#include "proto/names.h"

/* No honest count comes near it, and two of them add up without overflow. */
#define RECORDS_MAX (UINT64_C(1) << 61)

#define TRIM(table)                                                                           \
    "DELETE FROM " table " WHERE rowid IN (SELECT rowid FROM " table " WHERE process_id = ? " \
    "ORDER BY rowid DESC LIMIT -1 OFFSET ?)"

/* With the process, cause, category and records of a loss as its first parameters. */
#define LIKE_LOSSES                                                          \
    "FROM loss_rows WHERE process_id = ?1 AND cause = ?2 AND category = ?3 " \
    "AND (records ISNULL) = (?4 ISNULL) "

#define WIDEN_LOSS                                                                         \
    "UPDATE loss_rows SET records = min(records + ?4, ?8), start_ns = min(start_ns, ?5), " \
    "end_ns = max(end_ns, ?6) WHERE rowid = (SELECT rowid " LIKE_LOSSES

enum loss_parameter {
    LOSS_RECORDS = 3,
    LOSS_START,
    LOSS_END,
    LOSS_GAP,
    LOSS_RECORDS_MAX,
    LOSS_PARAMETERS
};

static void fold_oldest_loss(struct sql *sql, struct sql_value loss[LOSS_PARAMETERS])
{
    loss[LOSS_START] = sql_int(NOTES_MAX);

    const int64_t *oldest = sql_run(sql,
                                    "SELECT rowid, records, start_ns, end_ns " LIKE_LOSSES
                                    "ORDER BY end_ns DESC LIMIT 1 OFFSET ?5",
                                    loss, LOSS_START + 1);
    if (!oldest)
        return;
    loss[LOSS_RECORDS] = sql_nonzero(oldest[1]);
    loss[LOSS_START] = sql_int(oldest[2]);
    loss[LOSS_END] = sql_int(oldest[3]);
    SQL_RUN(sql, "DELETE FROM loss_rows WHERE rowid = ?", sql_int(oldest[0]));
    sql_run(sql, WIDEN_LOSS "ORDER BY end_ns LIMIT 1)", loss, LOSS_PARAMETERS);
}

void notes_add_loss(struct sql *sql, struct counts *counts, int64_t process_id,
                    const Wl__Loss *loss)
{
    int64_t start_ns = time_or_now(loss->start_ns);
    bool has_end = times_are_valid(loss->end_ns, 0) && loss->end_ns > start_ns;
    unsigned cause = (unsigned)loss->cause < LOSS_CAUSE_COUNT ? loss->cause : 0;
    uint64_t records = MIN(loss->records, RECORDS_MAX);
    struct sql_value values[LOSS_PARAMETERS] = {
        sql_int(process_id),
        sql_int(cause),
        sql_int((unsigned)loss->category < CATEGORY_COUNT ? loss->category : 0),
        sql_nonzero(records),
        sql_int(start_ns),
        sql_int(has_end ? loss->end_ns : start_ns),
        sql_int(records ? LOSS_MERGE_GAP_NS : 0),
        sql_int(RECORDS_MAX),
    };
    int64_t mark = space_mark(sql);

    counts->losses[cause]++;
    counts->lost[cause] += records;
    sql_run(sql, WIDEN_LOSS "AND end_ns >= ?5 - ?7 AND start_ns <= ?6 + ?7)", values,
            LOSS_PARAMETERS);
    if (!sql_changed(sql)) {
        sql_run(sql, "INSERT INTO loss_rows VALUES (?, ?, ?, ?, ?, ?)", values, LOSS_END + 1);
        fold_oldest_loss(sql, values);
    }
    space_charge(sql, ACCOUNT_NOTES, mark);
}

void notes_add_diagnostic(struct sql *sql, int64_t process_id, int64_t time_ns,
                          struct sql_value message)
{
    int64_t mark = space_mark(sql);

    SQL_RUN(sql, "INSERT INTO diagnostic_rows VALUES (?, ?, ?)", sql_int(process_id),
            sql_int(time_or_now(time_ns)), message);
    SQL_RUN(sql, TRIM("diagnostic_rows"), sql_int(process_id), sql_int(NOTES_MAX));
    space_charge(sql, ACCOUNT_NOTES, mark);
}

static void replace_recent_launches(struct sql *sql, struct dictionary *dictionary,
                                    int64_t process_id, const Wl__RecentLaunches *launches)
{
    SQL_RUN(sql, "DELETE FROM recent_launch_rows WHERE process_id = ?", sql_int(process_id));
    for (size_t i = 0; i < launches->rows; i++) {
        int64_t launch_ns = (int64_t)launches->launch_ns[i];

        SQL_RUN(sql, "INSERT INTO recent_launch_rows VALUES (?, ?, ?, ?, ?, ?, ?)",
                sql_int(process_id), sql_int(i), sql_int(launches->thread_id[i]),
                sql_int(launches->stream[i]),
                sql_int(dictionary_symbol(dictionary, launches->name[i])),
                sql_int(launches->correlation_id[i]),
                times_are_valid(launch_ns, 0) ? sql_int(launch_ns) : sql_null());
    }
}

void notes_add_batch(struct sql *sql, struct dictionary *dictionary, int64_t process_id,
                     const Wl__Batch *batch)
{
    if (batch->n_level_changes + batch->n_diagnostics == 0 && !batch->recent_launches)
        return;

    int64_t mark = space_mark(sql);
    for (size_t i = 0; i < batch->n_level_changes; i++) {
        const Wl__LevelChange *change = batch->level_changes[i];

        SQL_RUN(sql, "INSERT INTO level_change_rows VALUES (?, ?, ?)", sql_int(process_id),
                sql_int(time_or_now(change->time_ns)), sql_string(level_name(change->level)));
        SQL_RUN(sql, TRIM("level_change_rows"), sql_int(process_id), sql_int(NOTES_MAX));
    }
    for (size_t i = 0; i < batch->n_diagnostics; i++) {
        const Wl__Diagnostic *diagnostic = batch->diagnostics[i];

        notes_add_diagnostic(sql, process_id, diagnostic->time_ns,
                             sql_text(diagnostic->message.data, diagnostic->message.len));
    }
    if (batch->recent_launches)
        replace_recent_launches(sql, dictionary, process_id, batch->recent_launches);
    space_charge(sql, ACCOUNT_NOTES, mark);
}
