/* Finds the command that a command line names, and parses its options or prints its help. */
#include <errno.h>
#include <locale.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"

static const struct command *const *commands;

static const struct command *command_find(const char *name)
{
    for (size_t i = 0; commands[i]; i++) {
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i];
    }
    say("there is no command '%s'; see 'warpline help'", name);
    return NULL;
}

static void print_overview(FILE *out)
{
    fputs("Warpline is a flight recorder for GPUs.\n\n"
          "usage: warpline COMMAND [OPTION]...\n\n",
          out);
    for (size_t i = 0; commands[i]; i++)
        fprintf(out, "  %-8s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'warpline help COMMAND' lists its options; 'warpline --version' gives the version.\n",
          out);
}

static int command_help(const struct command *command)
{
    if (command->hand_over)
        return command->hand_over((char *[]){(char *)command->name, "--help", NULL});

    printf("usage: warpline %s [OPTION]...", command->name);
    if (command->operands != OPERANDS_NONE)
        printf(" %s%s", command->operands == OPERANDS_COMMAND ? "-- " : "", command->operand_name);
    printf("\n%s.\n\n", command->summary);
    if (command->describe_operands) {
        command->describe_operands(stdout);
        putchar('\n');
    }
    options_describe(stdout, command->options);
    return EXIT_SUCCESS;
}

static int help(const char *name)
{
    if (!name || strcmp(name, "help") == 0) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }

    const struct command *command = command_find(name);
    return command ? command_help(command) : EXIT_USAGE;
}

static int check_operands(const struct command *command, char **operands, struct problem *problem)
{
    if (command->operands == OPERANDS_NONE && operands[0])
        return problem_set(problem, -EINVAL, "unexpected argument '%s'", operands[0]);
    if (command->operands != OPERANDS_NONE && !operands[0])
        return problem_set(problem, -EINVAL, "%s is missing", command->operand_name);
    if (command->operands == OPERANDS_ONE && operands[1] && (command->options & OPTION_DB) &&
        access(operands[0], F_OK) == 0)
        return problem_set(problem, -EINVAL, "name the database with --db %s", operands[0]);
    if (command->operands == OPERANDS_ONE && operands[1])
        return problem_set(problem, -EINVAL, "unexpected argument '%s' (put %s in quotes)",
                           operands[1], command->operand_name);
    return 0;
}

static int command_call(const struct command *command, int argc, char **argv)
{
    if (command->hand_over)
        return command->hand_over(argv);

    struct options options;
    struct problem problem;
    int error = options_parse(&options, command->options, command->operands == OPERANDS_COMMAND,
                              argc, argv, &problem);

    if (error == 0 && options.help)
        return command_help(command);
    if (error < 0 || check_operands(command, options.operands, &problem) < 0) {
        say("%s; see 'warpline help %s'", problem.message, command->name);
        return EXIT_USAGE;
    }
    return command->main(&options);
}

static int dispatch(int argc, char **argv)
{
    const char *name = argv[0];

    if (strcmp(name, "--version") == 0) {
        puts("warpline " WARPLINE_VERSION);
        return EXIT_SUCCESS;
    }
    if (strcmp(name, "help") == 0 || strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0)
        return help(argv[1]);

    const struct command *command = command_find(name);
    return command ? command_call(command, argc, argv) : EXIT_USAGE;
}

int commands_main(const struct command *const *table, int argc, char **argv)
{
    commands = table;
    /* Names are UTF-8 whatever the user's locale, and wcwidth has to measure them. */
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        setlocale(LC_CTYPE, "");
    /* Whole lines, so that they do not mix with those of a job. */
    setvbuf(stderr, NULL, _IOLBF, 0);
    /* No connection is shared between threads, so none needs a lock around each call. */
    sqlite3_config(SQLITE_CONFIG_MULTITHREAD);

    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }

    int status = dispatch(argc - 1, argv + 1);
    if (status == EXIT_SUCCESS && fflush(stdout) != 0 && errno != EPIPE) {
        say("cannot write the output: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    return status;
}
