/*
 * The reports on a fleet. Each is a list of tables, and each table one statement: see compose.h.
 *
 * --by names one table. Without it a person gets the first and those marked `usual`, and CSV and
 * JSON get the first alone. Rows go to standard output, and whatever is said about them to standard
 * error. The report's name is the second operand.
 */
#pragma once

#include "cli/options.h"

/* Fails if there is no such report, or it has no table that --by names. */
int fleet_report_check(const struct options *options, struct problem *problem);

/* For options that passed the check. */
int fleet_report_run(const struct options *options, struct problem *problem);

void fleet_reports_describe(FILE *out);
