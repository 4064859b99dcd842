#include <err.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "collectord/server.h"
#include "common/unix_socket.h"
#include "schema/database.h"

#define EXIT_USAGE 2

static const char help[] =
    "Usage: collectord [--socket PATH] [--db PATH]\n"
    "\n"
    "Takes records from Warpline's agents and writes them to a SQLite database.\n"
    "On SIGTERM or SIGINT it commits what it has been sent, and exits.\n"
    "\n"
    "  --socket PATH  where to listen (default " DEFAULT_SOCKET_PATH ")\n"
    "  --db PATH      the database, made if missing (default " DEFAULT_DB_PATH ")\n"
    "  --help         print this text\n"
    "  --version      print the version\n";

static _Noreturn void exit_for_usage(const char *fault, const char *argument)
{
    struct problem problem;

    problem_set(&problem, 0, "%s '%s' (see collectord --help)", fault, argument);
    errx(EXIT_USAGE, "%s", problem.message);
}

static const char *path_argument(const char *option)
{
    if (optarg[0] == '\0')
        exit_for_usage("a path must follow", option);
    return optarg;
}

static void parse_arguments(int argc, char **argv, struct server_options *options)
{
    static const struct option known[] = {
        {"socket", required_argument, NULL, 's'},
        {"db", required_argument, NULL, 'd'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };

    for (int at = optind, option; (option = getopt_long(argc, argv, "+:h", known, NULL)) != -1;
         at = optind) {
        switch (option) {
        case 's':
            options->socket_path = path_argument("--socket");
            break;
        case 'd':
            options->db_path = path_argument("--db");
            break;
        case 'h':
            fputs(help, stdout);
            exit(EXIT_SUCCESS);
        case 'V':
            puts("collectord " WARPLINE_VERSION);
            exit(EXIT_SUCCESS);
        default:
            exit_for_usage(option == ':' ? "a path must follow" : "unknown option", argv[at]);
        }
    }
    if (optind < argc)
        exit_for_usage("unexpected argument", argv[optind]);
}

/* Every traced process holds a connection, and the usual soft limit is 1,024. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int main(int argc, char **argv)
{
    struct server_options options = {.socket_path = DEFAULT_SOCKET_PATH,
                                     .db_path = DEFAULT_DB_PATH};
    struct problem problem;

    parse_arguments(argc, argv, &options);
    raise_descriptor_limit();
    /* A closed standard error and a file size limit are errors to handle, not reasons to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (server_run(&options, &problem) < 0)
        errx(EXIT_FAILURE, "%s", problem.message);
    return EXIT_SUCCESS;
}
