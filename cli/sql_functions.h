/*
 * The functions that Warpline's readers add to SQLite.
 *
 * median(x) and percentile(x, p) answer as those of SQLite's own percentile extension do, so a
 * query that uses them also runs in a shell that has it: p is from 0 to 100, NULLs are skipped, and
 * the result is a real, interpolated between the two nearest values.
 *
 * The aggregates over spans of time are described in report/span_functions.h and
 * report/range_totals.h. duration_text(ns) and bytes_text(n) write a number as a table does.
 */
#pragma once

#include <sqlite3.h>

#include "common/problem.h"

/* Returns 0 or -ENOMEM. */
int sql_functions_add(sqlite3 *db, struct problem *problem);
