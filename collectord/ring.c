#include "collectord/ring.h"

static int64_t find(struct sql *sql, const struct ring *rings, size_t count, int64_t from_ns,
                    int64_t skipped)
{
    int64_t time_ns = INT64_MAX;

    for (size_t i = 0; i < count; i++) {
        const int64_t *row = SQL_RUN(sql, rings[i].find, sql_int(from_ns), sql_int(skipped));

        if (row && row[0] < time_ns)
            time_ns = row[0];
    }
    return time_ns;
}

int64_t rings_oldest(struct sql *sql, const struct ring *rings, size_t count, int64_t from_ns)
{
    return find(sql, rings, count, from_ns, 0);
}

struct stretch rings_measure(struct sql *sql, const struct ring *rings, size_t count,
                             int64_t from_ns, int64_t rows)
{
    struct stretch stretch = {from_ns, INT64_MAX};

    for (; rows > 0 && stretch.to_ns == INT64_MAX; rows /= 2)
        stretch.to_ns = find(sql, rings, count, from_ns, rows - 1);
    return stretch;
}

int64_t ring_remove(struct sql *sql, const struct ring *ring, struct stretch stretch)
{
    SQL_RUN(sql, ring->remove, sql_int(stretch.from_ns), sql_int(stretch.to_ns));
    return sql_changed(sql);
}
