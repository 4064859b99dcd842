/*
 * Stores once what repeats from row to row, and gives the ids that rows hold in its place.
 *
 * A batch refers to its own texts, devices, origins, shapes and callers by position. Between
 * dictionary_enter and the next batch, the functions below turn those positions into ids.
 *
 * Bounded caches are all that keeps a value from being stored twice, which is harmless and saves an
 * index. Symbols and GPUs, whose ids stand for identity, are also looked up in the database.
 *
 * Each entry has a used_ns that no record which refers to it starts after. Once the oldest record
 * is later than that, the entry can go, and no count of references is needed.
 */
#pragma once

#include "collectord/process.h"

/* The kernel names that one process may add to the database. Any more are stored as OTHER_NAMES. */
#define PROCESS_MAX_NAMES 65536
#define OTHER_NAMES "(too many names)"

struct dictionary;

/* `host` must outlive the dictionary. `names_max_size` is the bytes of one process's names. */
struct dictionary *dictionary_new(struct sql *sql, const char *host, int64_t names_max_size);
void dictionary_free(struct dictionary *dictionary);

/* Call when ids may have left the database, as after a rollback. */
void dictionary_forget(struct dictionary *dictionary);

/* Deletes what no detail row uses, given the start of the oldest. */
void dictionary_collect(struct dictionary *dictionary, int64_t oldest_ns);

/* The same for symbols, which kernel_stats uses too. */
void dictionary_collect_symbols(struct dictionary *dictionary, int64_t oldest_ns);

/* Returns 0, or -EPROTO if the process is past its limit of names. */
int dictionary_check_names(const struct dictionary *dictionary, const struct process *process,
                           struct problem *problem);

/* Makes a checked batch the current one, and stores its devices. No record is after `newest_ns`. */
void dictionary_enter(struct dictionary *dictionary, struct process *process,
                      const Wl__Batch *batch, int64_t newest_ns);

/* Both give STAGE_NULL for none. */
int64_t dictionary_text(struct dictionary *dictionary, uint64_t text);
int64_t dictionary_gpu(const struct dictionary *dictionary, uint64_t device);

int64_t dictionary_symbol(struct dictionary *dictionary, uint64_t text);
int64_t dictionary_origin(struct dictionary *dictionary, uint64_t row);
int64_t dictionary_shape(struct dictionary *dictionary, uint64_t row);
int64_t dictionary_caller(struct dictionary *dictionary, uint64_t row);
