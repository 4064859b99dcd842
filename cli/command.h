/*
 * The commands of `warpline`. Each is one file, cmd_NAME.c, and one line in main.c's table.
 *
 * A command declares the options that it takes. dispatch.c parses them, checks the number of
 * operands and writes the help from the same declaration.
 */
#pragma once

#include <stdlib.h>

#include "cli/options.h"
#include "common/util.h"

#define EXIT_USAGE 2

enum operands {
    OPERANDS_NONE,
    OPERANDS_ONE,
    OPERANDS_SOME,    /* one or more */
    OPERANDS_COMMAND, /* a command line, whose first word ends the options */
};

struct command {
    const char *name;
    const char *summary;
    unsigned options; /* OPTION_ bits */
    enum operands operands;
    const char *operand_name;
    void (*describe_operands)(FILE *out);       /* for the help, or NULL */
    int (*main)(const struct options *options); /* returns the exit status */
    /* In place of `main`, for a command of another program: it gets the command line unparsed. */
    int (*hand_over)(char **argv);
};

extern const struct command command_doctor;
extern const struct command command_env;
extern const struct command command_export;
extern const struct command command_pull;
extern const struct command command_report;
extern const struct command command_run;
extern const struct command command_set;
extern const struct command command_sql;
extern const struct command command_status;
extern const struct command command_sync;
extern const struct command command_top;

/* Commands of warpline-fleet, as `warpline` lists them. */
extern const struct command handed_fleet;
extern const struct command handed_ship;
#define SHIP_SUMMARY "Copy this node's history to a fleet's folder, as Parquet"

/* The whole of a program's main(). `table` ends with NULL. */
int commands_main(const struct command *const *table, int argc, char **argv);

/* Writes "warpline: MESSAGE" to standard error as one line, whatever the message holds. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);

/* Says what went wrong and returns EXIT_FAILURE. */
int fail(const struct problem *problem);
