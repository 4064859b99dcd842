#include "collectord/space.h"

#include "schema/database.h"

int64_t space_of_file(struct sql *sql)
{
    return sql_integer(sql, "PRAGMA page_count", 0) * (int64_t)DATABASE_PAGE_SIZE;
}

int64_t space_in_use(struct sql *sql)
{
    int64_t free_pages = sql_integer(sql, "PRAGMA freelist_count", 0);

    return space_of_file(sql) - free_pages * (int64_t)DATABASE_PAGE_SIZE;
}

int64_t space_of(struct sql *sql, enum account account)
{
    const int64_t *row =
        SQL_RUN(sql, "SELECT bytes FROM space_rows WHERE account = ?", sql_int(account));

    return row ? row[0] : 0;
}

int64_t space_mark(struct sql *sql)
{
    return space_in_use(sql) - sql_integer(sql, "SELECT sum(bytes) FROM space_rows", 0);
}

void space_charge(struct sql *sql, enum account account, int64_t mark)
{
    int64_t change = space_mark(sql) - mark;

    if (change != 0)
        SQL_RUN(sql,
                "INSERT INTO space_rows VALUES (?1, max(?2, 0)) "
                "ON CONFLICT (account) DO UPDATE SET bytes = max(bytes + ?2, 0)",
                sql_int(account), sql_int(change));
}
