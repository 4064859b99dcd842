#include "cli/reader.h"

#include <errno.h>

#include "schema/database.h"

int reader_open(const struct options *options, sqlite3 **db, struct problem *problem)
{
    struct problem cause;
    int error = database_open_reader(options->db, db, &cause);

    if (error == -EACCES)
        return problem_set(problem, error, "%.*s; " PULL_ADVICE,
                           (int)(PROBLEM_MAX_SIZE - sizeof("; " PULL_ADVICE)), cause.message);
    if (error < 0)
        *problem = cause;
    return error;
}
