/*
 * What the agent says about itself: losses, level changes and diagnostics.
 *
 * Any thread may add a note. Notes wait here until a batch carries them off, so they outlive
 * batches that had to be dropped, and they merge as they wait, so they stay small.
 */
#pragma once

#include <stdbool.h>

#include "common/util.h"
#include "proto/names.h"

enum verbosity {
    VERBOSITY_SILENT,
    VERBOSITY_WARN,
    VERBOSITY_DEBUG,
};

void notes_set_verbosity(enum verbosity chosen);

/* Standard error only, if the user asked for that much. */
void note_log(enum verbosity needed, const char *format, ...) PRINTF_LIKE(2, 3);

/* A row of `diagnostics`, and a warning. */
void note_diagnostic(const char *format, ...) PRINTF_LIKE(1, 2);

void note_level(Wl__Level level);

/* `records` is 0 if unknown. */
void note_loss(Wl__LossCause cause, Wl__Category category, uint64_t records, int64_t start_ns,
               int64_t end_ns);

/* Records dropped for lack of room before they were decoded, and so not yet counted as produced. */
void note_unread(Wl__Category category, uint64_t records, int64_t start_ns, int64_t end_ns);

/* A loss of unknown size that lasts from now until it is closed. */
void note_gap_open(Wl__LossCause cause);
void note_gap_close(void);

bool notes_are_waiting(void);

/*
 * Points the batch at the waiting notes, and adds the unread records to its `produced`. Notes stay
 * locked until notes_detach, which forgets them if the batch was queued.
 */
void notes_attach(Wl__Batch *batch);
void notes_detach(bool queued);
