#include "collectord/notes.h"

#include "collectord/message.h"
#include "proto/names.h"

/* No honest count comes near it, and two of them add up without overflow. */
#define RECORDS_MAX (UINT64_C(1) << 61)

void notes_add_loss(struct sql *sql, int64_t process_id, const Wl__Loss *loss)
{
    int64_t start_ns = time_or_now(loss->start_ns);
    bool has_end = times_are_valid(loss->end_ns, 0) && loss->end_ns > start_ns;
    const struct sql_value values[] = {
        sql_int(process_id),
        sql_int(loss->cause),
        sql_int(loss->category),
        sql_nonzero(loss->records < RECORDS_MAX ? loss->records : RECORDS_MAX),
        sql_int(start_ns),
        sql_int(has_end ? loss->end_ns : start_ns),
        sql_int(loss->records ? LOSS_MERGE_GAP_NS : 0),
        sql_int(RECORDS_MAX),
    };
    const size_t row_width = 6;

    sql_run(sql,
            "UPDATE loss_rows SET records = min(records + ?4, ?8), start_ns = min(start_ns, ?5), "
            "end_ns = max(end_ns, ?6) WHERE rowid = (SELECT rowid FROM loss_rows "
            "WHERE process_id = ?1 AND cause = ?2 AND category = ?3 AND end_ns >= ?5 - ?7 "
            "AND start_ns <= ?6 + ?7 AND (records ISNULL) = (?4 ISNULL))",
            values, ARRAY_SIZE(values));
    if (!sql_changed(sql))
        sql_run(sql, "INSERT INTO loss_rows VALUES (?, ?, ?, ?, ?, ?)", values, row_width);
}

void notes_add_diagnostic(struct sql *sql, int64_t process_id, int64_t time_ns,
                          struct sql_value message)
{
    SQL_RUN(sql, "INSERT INTO diagnostic_rows VALUES (?, ?, ?)", sql_int(process_id),
            sql_int(time_or_now(time_ns)), message);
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
    for (size_t i = 0; i < batch->n_losses; i++)
        notes_add_loss(sql, process_id, batch->losses[i]);
    for (size_t i = 0; i < batch->n_level_changes; i++) {
        const Wl__LevelChange *change = batch->level_changes[i];

        SQL_RUN(sql, "INSERT INTO level_change_rows VALUES (?, ?, ?)", sql_int(process_id),
                sql_int(time_or_now(change->time_ns)), sql_string(level_name(change->level)));
    }
    for (size_t i = 0; i < batch->n_diagnostics; i++) {
        const Wl__Diagnostic *diagnostic = batch->diagnostics[i];

        notes_add_diagnostic(sql, process_id, diagnostic->time_ns,
                             sql_text(diagnostic->message.data, diagnostic->message.len));
    }
    if (batch->recent_launches)
        replace_recent_launches(sql, dictionary, process_id, batch->recent_launches);
}
