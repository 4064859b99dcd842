#include <errno.h>
#include <signal.h>
#include <string.h>

#include "cli/command.h"
#include "cli/query.h"
#include "cli/reader.h"

#define QUERY_MAX_MIB 1
#define QUERY_MAX_SIZE (QUERY_MAX_MIB * MIB)

/* `sql` has room for QUERY_MAX_SIZE + 1 bytes. */
static int read_query(char *sql, struct problem *problem)
{
    size_t size = fread(sql, 1, QUERY_MAX_SIZE + 1, stdin);

    if (ferror(stdin))
        return problem_set(problem, -EIO, "cannot read the query: %s", strerror(errno));
    if (size > QUERY_MAX_SIZE)
        return problem_set(problem, -E2BIG, "the query is longer than %d MiB", QUERY_MAX_MIB);
    if (memchr(sql, '\0', size))
        return problem_set(problem, -EINVAL, "the query holds a NUL byte; it must be UTF-8 text");
    sql[size] = '\0';
    return 0;
}

static int print_query(sqlite3 *db, const char *sql, enum format format, struct problem *problem)
{
    static char from_input[QUERY_MAX_SIZE + 1];

    if (strcmp(sql, "-") == 0) {
        int error = read_query(from_input, problem);

        if (error < 0)
            return error;
        sql = from_input;
    }
    return query_print(db, sql, stdout, format, problem);
}

static int sql_main(const struct options *options)
{
    struct problem problem;
    sqlite3 *db;

    if (reader_open(options, &db, &problem) < 0)
        return fail(&problem);

    /* A reader that has seen enough, such as head, is not a failure. */
    signal(SIGPIPE, SIG_IGN);

    int error = print_query(db, options->operands[0], options->format, &problem);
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
