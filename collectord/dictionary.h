/*
 * Stores once what repeats from row to row, and gives the ids that rows hold in its place.
 *
 * A batch refers to its own texts, devices, origins, shapes and callers by position. Between
 * dictionary_enter and the next batch, the functions below turn those positions into ids.
 *
 * Bounded caches are all that keeps a value from being stored twice, which is harmless and saves an
 * index. Symbols and GPUs, whose ids stand for identity, are also looked up in the database.
 */
#pragma once

#include "collectord/sql.h"
#include "proto/batch.pb-c.h"

struct dictionary;

/* `host` must outlive the dictionary. */
struct dictionary *dictionary_new(struct sql *sql, const char *host);
void dictionary_free(struct dictionary *dictionary);

/* Call when ids may have left the database, as after a rollback. */
void dictionary_forget(struct dictionary *dictionary);

/* Makes a checked batch the current one, and stores its devices. */
void dictionary_enter(struct dictionary *dictionary, int64_t process_id, const Wl__Batch *batch);

/* Both give STAGE_NULL for none. */
int64_t dictionary_text(struct dictionary *dictionary, uint64_t text);
int64_t dictionary_gpu(const struct dictionary *dictionary, uint64_t device);

int64_t dictionary_symbol(struct dictionary *dictionary, uint64_t text);
int64_t dictionary_origin(struct dictionary *dictionary, uint64_t row);
int64_t dictionary_shape(struct dictionary *dictionary, uint64_t row);
int64_t dictionary_caller(struct dictionary *dictionary, uint64_t row);
