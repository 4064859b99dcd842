#include "tests/unit/collectord/support.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int enter_folder(void **state)
{
    *state = strdup("/tmp/wl-unit-XXXXXX");
    return *state && mkdtemp(*state) ? chdir(*state) : -1;
}

int leave_folder(void **state)
{
    glob_t files = {0};

    glob("*", 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        unlink(files.gl_pathv[i]);
    globfree(&files);

    int error = chdir("/") < 0 ? -1 : rmdir(*state);
    free(*state);
    return error;
}

size_t count_files(void)
{
    glob_t files = {0};

    glob("*", 0, NULL, &files);

    size_t count = files.gl_pathc;
    globfree(&files);
    return count;
}

void execute(sqlite3 *db, const char *script)
{
    if (sqlite3_exec(db, script, NULL, NULL, NULL) != SQLITE_OK)
        fail_msg("%s: %s", script, sqlite3_errmsg(db));
}

int64_t query_integer(sqlite3 *db, const char *query)
{
    sqlite3_stmt *statement;

    if (sqlite3_prepare_v2(db, query, -1, &statement, NULL) != SQLITE_OK)
        fail_msg("%s: %s", query, sqlite3_errmsg(db));
    assert_int_equal(sqlite3_step(statement), SQLITE_ROW);

    int64_t value = sqlite3_column_int64(statement, 0);
    sqlite3_finalize(statement);
    return value;
}
