#include "cli/reader.h"

#include <errno.h>
#include <string.h>

#include "cli/sql_functions.h"
#include "schema/database.h"

static const char *advice_for(int error, const char *path)
{
    if (error == -EACCES)
        return PULL_ADVICE;
    if (error == -ENOENT && strcmp(path, DEFAULT_DB_PATH) == 0)
        return "name a trace with --db";
    return NULL;
}

int reader_open(const struct options *options, sqlite3 **db, struct problem *problem)
{
    struct problem cause;
    int error = database_open_reader(options->db, db, &cause);
    const char *advice = advice_for(error, options->db);

    if (advice)
        return problem_set(problem, error, "%.*s; %s",
                           (int)(PROBLEM_MAX_SIZE - sizeof("; ") - strlen(advice)), cause.message,
                           advice);
    if (error < 0) {
        *problem = cause;
        return error;
    }
    error = sql_functions_add(*db, problem);
    if (error < 0) {
        sqlite3_close(*db);
        *db = NULL;
    }
    return error;
}
