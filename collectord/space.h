/*
 * How much of the file each kind of data takes, without a walk over its pages.
 *
 * Code that writes history or notes takes a mark first and charges its account afterwards, with the
 * pages that it took or freed in between. Marks may nest. What no account claims is detail. The
 * accounts are rows, so they commit and roll back with what they count.
 */
#pragma once

#include "collectord/sql.h"

enum account {
    ACCOUNT_HISTORY,
    ACCOUNT_NOTES
};

/* All in bytes. The file has this size once the WAL is copied into it. */
int64_t space_of_file(struct sql *sql);
int64_t space_in_use(struct sql *sql);
int64_t space_of(struct sql *sql, enum account account);

int64_t space_mark(struct sql *sql);
void space_charge(struct sql *sql, enum account account, int64_t mark);
