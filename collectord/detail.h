/*
 * Takes the timed records of batches into the detail tables, and keeps `coverage` true.
 *
 * Each record is either staged and counted in its process's tally, or counted as a loss.
 */
#pragma once

#include "collectord/dictionary.h"
#include "collectord/process.h"

struct detail;

/* NULL on failure. */
struct detail *detail_new(struct sql *sql, struct dictionary *dictionary);
void detail_free(struct detail *detail);

/* `batch` is the dictionary's current one. */
void detail_add_batch(struct detail *detail, struct process *process, const Wl__Batch *batch);

/* The memory that waiting rows take. */
size_t detail_size(const struct detail *detail);

/* Writes what is waiting into the transaction. */
void detail_flush(struct detail *detail);
