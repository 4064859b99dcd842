/*
 * Joins slices of several databases in one slice_file.
 *
 * A row that others refer to, such as a process, a GPU or a text, is found by its value or else
 * added, and references to it are renumbered as pieces go by. After that, a record that two inputs
 * hold has the same key in both, and is stored once. merge.sql says what makes two rows the same,
 * and which prevails. The table of new numbers spills to a temporary file, so memory is bounded.
 */
#pragma once

#include "schema/slice.h"

struct merge;

/* The file must have been given no rows, and must outlive the merge. */
int merge_open(struct slice_file *file, struct merge **result, struct problem *problem);

/* Call it before the pieces of each input. */
int merge_next_input(struct merge *merge, struct problem *problem);

/* A slice_sink whose context is the merge. */
slice_sink merge_add;

/* Call it after the last input, and then slice_file_finish. */
int merge_finish(struct merge *merge, struct problem *problem);

void merge_close(struct merge *merge);
