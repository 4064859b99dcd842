/*
 * range_totals(thread, start, end, name, ns): an SQL aggregate that gives the launches of one
 * process to the ranges that were open, in one sweep over time.
 *
 * A row with a name is a range, and counts with its `ns` unless that is NULL. A row with none is a
 * launch at `start`, of work that took `ns`. A launch belongs to the open ranges of its thread. If
 * that has none, as PyTorch's backward thread has not, it borrows those of the thread that last
 * launched within a range of its own, or else of the thread whose open range is the newest. A
 * thread that launches nothing, such as a data loader's, lends only if all with ranges are such.
 *
 * The result is a JSON array, with an object for each thread and name: name, ranges, host_ns,
 * launches, total_ns and self_ns. The last is of the launches for which it was the innermost range.
 * Ranges of one name that hold each other count a launch once. Launches outside any range have a
 * null name.
 */
#pragma once

#include <sqlite3.h>

void range_totals_step(sqlite3_context *context, int count, sqlite3_value **arguments);
void range_totals_final(sqlite3_context *context);
