/*
 * SQL aggregates over spans of time. Window functions can say the same, but not in the time that
 * a report may take. Rows may come in any order.
 *
 * covered(start, end): the length of the spans' union; 0 with none.
 *
 * longest_gaps(start, end, n): the n longest stretches between the spans, as a JSON array of
 * [start, end], longest and then earliest first. A negative n gives all.
 *
 * Both skip a row with a NULL, or that ends before it starts.
 */
#pragma once

#include <sqlite3.h>

void covered_step(sqlite3_context *context, int count, sqlite3_value **arguments);
void covered_final(sqlite3_context *context);

void longest_gaps_step(sqlite3_context *context, int count, sqlite3_value **arguments);
void longest_gaps_final(sqlite3_context *context);

/* Closes the array that `json` has opened, makes it the result, and frees `json`. */
void result_json_array(sqlite3_context *context, sqlite3_str *json);
