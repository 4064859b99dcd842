/*
 * Brings one host's files of one table up to date.
 *
 * A window of time has one file, whose name follows from its start. If the node's rows of a window
 * have changed, they are merged with that file, which keeps the rows that the node no longer has,
 * and the result replaces it. So every step can be repeated, and none depends on another.
 *
 * To see a change takes a read of the window. Each run reads the windows that are new or recent,
 * and of the others as many as a fixed budget allows, those unread for longest first.
 */
#pragma once

#include "fleet/ship_parquet.h"
#include "fleet/ship_target.h"

struct shipment {
    struct scan_source source;
    struct target target;
    struct parquet parquet;
    int64_t now_ns;
    int64_t given_until_ns; /* or 0, for closed windows only */
    int64_t files, rows;    /* written, and read from the node for them */
    int64_t files_stuck;    /* that could not be merged, each of which has been said */
};

/* The time before which rows are shipped. */
int64_t shipment_end_ns(const struct shipment *shipment, bool detail);

int shipment_add_table(struct shipment *shipment, const struct fleet_table *table,
                       struct problem *problem);
