#include "cli/report/wal_watch.h"

#include <sys/param.h>

#include "cli/query.h"
#include "common/util.h"
#include "schema/database.h"

/* From SQLite's documented format of the WAL index. */
#define INDEX_REGION_SIZE 32768
#define INDEX_FRAMES_WORD 4

/*
 * collectord stops at half its WAL's budget. A reader cannot know that budget, but these bound it
 * from below: see docs/store.md.
 */
#define LEAST_ALLOWED (8 * MIB)
#define MOST_ALLOWED (400 * MIB)
#define DATABASE_TO_ALLOWED 18

/* collectord waits longer than this for a reader. */
#define GRACE_NS (500 * NS_PER_MS)

static int take_pages(void *pages, sqlite3_stmt *row)
{
    *(int64_t *)pages = sqlite3_column_int64(row, 0);
    return 0;
}

void wal_watch_start(struct wal_watch *watch, sqlite3 *db)
{
    static const char pages_sql[] =
        "SELECT page_count FROM pragma_page_count, pragma_journal_mode WHERE journal_mode = 'wal'";
    sqlite3_file *file = NULL;
    volatile void *index = NULL;
    struct problem ignored;
    int64_t pages = 0;

    *watch = (struct wal_watch){.start_ns = monotonic_ns()};
    query_each(db, pages_sql, take_pages, &pages, &ignored);
    if (pages == 0 ||
        sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, &file) != SQLITE_OK)
        return;
    /* With no writer and no right to write, there is no index, and nothing to watch. */
    file->pMethods->xShmMap(file, 0, INDEX_REGION_SIZE, false, &index);
    if (!index)
        return;
    watch->frames = (const volatile uint32_t *)index + INDEX_FRAMES_WORD;
    watch->frames_at_start = *watch->frames;
    watch->frames_allowed =
        MIN(MAX((size_t)pages / DATABASE_TO_ALLOWED, LEAST_ALLOWED / DATABASE_PAGE_SIZE),
            MOST_ALLOWED / DATABASE_PAGE_SIZE);
}

bool wal_watch_is_urgent(const struct wal_watch *watch)
{
    return watch->frames && *watch->frames != watch->frames_at_start &&
           *watch->frames >= watch->frames_allowed && monotonic_ns() - watch->start_ns > GRACE_NS;
}
