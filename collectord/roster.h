/*
 * The processes that joined while a reader blocked the WAL, in a small file beside the database.
 *
 * Such a process is only in the open transaction, yet it may be told that it can exit. If that
 * transaction is lost, the roster is all that is left of it: the process is then entered as cut.
 * The file exists from the first such join until the next commit.
 */
#pragma once

#include "collectord/process.h"

#define ROSTER_SUFFIX "-roster"
#define ROSTER_MAX_SIZE (2 * MIB)

struct roster;

/* NULL without memory. It takes up the file that an earlier collectord may have left. */
struct roster *roster_new(const char *db_path);
void roster_free(struct roster *roster);

/* Returns 0, or -errno if the process must wait to join. */
int roster_add(struct roster *roster, const struct peer *peer, const Wl__Hello *hello);

/* Enters, as cut, the listed processes that the transaction does not have. */
void roster_restore(const struct roster *roster, struct processes *processes);

/* Call once what roster_restore saw is committed. */
void roster_clear(struct roster *roster);
