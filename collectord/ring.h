/* A table that is searched by a time, and whose rows are deleted from the oldest on. */
#pragma once

#include "collectord/sql.h"

struct ring {
    const char *find, *remove;
};

/* Rows that fail `eligible` are passed over. `on_removal` is one more condition for the DELETE. */
#define RING(table, time, eligible, on_removal)                                        \
    {                                                                                  \
        "SELECT " time " FROM " table " WHERE " time " >= ?" eligible                  \
        " ORDER BY 1 LIMIT 1 OFFSET ?",                                                \
            "DELETE FROM " table " WHERE " time " BETWEEN ? AND ?" eligible on_removal \
    }

/* Both ends are included. */
struct stretch {
    int64_t from_ns, to_ns;
};

/* The time of the first row of any of the rings from `from_ns` on. INT64_MAX if there is none. */
int64_t rings_oldest(struct sql *sql, const struct ring *rings, size_t count, int64_t from_ns);

/*
 * The stretch from `from_ns` on in which no ring has more than `rows` rows, ties apart, and one has
 * a fair part of that. It ends at INT64_MAX if the rings have no row there.
 */
struct stretch rings_measure(struct sql *sql, const struct ring *rings, size_t count,
                             int64_t from_ns, int64_t rows);

/* Returns how many rows it deleted. */
int64_t ring_remove(struct sql *sql, const struct ring *ring, struct stretch stretch);
