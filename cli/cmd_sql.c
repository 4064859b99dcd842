#include <errno.h>
#include <signal.h>

#include "cli/command.h"
#include "cli/query.h"
#include "cli/reader.h"

static int sql_main(const struct options *options)
{
    struct problem problem;
    sqlite3 *db;

    if (reader_open(options, &db, &problem) < 0)
        return fail(&problem);

    /* A reader that has seen enough, such as head, is not a failure. */
    signal(SIGPIPE, SIG_IGN);

    const char *sql;
    int error = query_of_operand(options->operands[0], &sql, &problem);

    if (error == 0)
        error = query_print(db, sql, stdout, options->format, &problem);
    sqlite3_close(db);
    return error < 0 && error != -EPIPE ? fail(&problem) : EXIT_SUCCESS;
}

const struct command command_sql = {
    .name = "sql",
    .summary = "Run a read-only SQL query; a QUERY of - is read from standard input",
    .options = OPTION_DB | OPTION_FORMAT,
    .operands = OPERANDS_ONE,
    .operand_name = "QUERY",
    .main = sql_main,
};
