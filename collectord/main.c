#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "collectord/config.h"
#include "collectord/server.h"

#define EXIT_USAGE 2
#define HELP_FLAG_WIDTH 31

/* getopt's value for a setting is FLAG_SETTING plus its index. */
enum {
    FLAG_CONFIG = 256,
    FLAG_CHECK,
    FLAG_VERSION,
    FLAG_SETTING
};

static const struct option other_flags[] = {
    {"config", required_argument, NULL, FLAG_CONFIG},
    {"check-config", no_argument, NULL, FLAG_CHECK},
    {"version", no_argument, NULL, FLAG_VERSION},
    {"help", no_argument, NULL, 'h'},
    {0},
};

struct arguments {
    const char *values[SETTING_COUNT]; /* NULL if not given */
    const char *file;                  /* or NULL */
    bool check;
};

static void print_help(void)
{
    puts("Usage: collectord [OPTION]...\n\n"
         "Takes records from Warpline's agents and writes them to a SQLite database.\n"
         "On SIGTERM or SIGINT it commits what it has been sent, and exits.\n\n"
         "Settings, which the file takes too, as NAME = VALUE:");
    for (const struct setting *setting = config_settings; setting < config_settings + SETTING_COUNT;
         setting++) {
        int width = printf("  --%s %s", setting->name, setting->operand);

        printf("%*s%s (default %s)\n", HELP_FLAG_WIDTH - width, "", setting->help, setting->preset);
    }
    puts("\nOther options:\n"
         "  --config FILE                the file (default " DEFAULT_CONFIG_PATH ", if there)\n"
         "  --check-config [FILE]        check the file, print the settings and exit\n"
         "  --help                       print this text\n"
         "  --version                    print the version");
}

static _Noreturn void exit_for_usage(const char *fault, const char *argument)
{
    struct problem problem;

    problem_set(&problem, 0, "%s '%s' (see collectord --help)", fault, argument);
    errx(EXIT_USAGE, "%s", problem.message);
}

static _Noreturn void exit_for_missing_value(int flag)
{
    const struct setting *setting =
        flag >= FLAG_SETTING ? &config_settings[flag - FLAG_SETTING] : NULL;

    errx(EXIT_USAGE, "%s must follow '--%s' (see collectord --help)",
         setting ? setting->noun : "a path", setting ? setting->name : "config");
}

static void take_flag(struct arguments *arguments, int flag, const char *word)
{
    switch (flag) {
    case 'h':
        print_help();
        exit(EXIT_SUCCESS);
    case FLAG_VERSION:
        puts("collectord " WARPLINE_VERSION);
        exit(EXIT_SUCCESS);
    case FLAG_CHECK:
        arguments->check = true;
        break;
    case ':':
        exit_for_missing_value(optopt);
    case '?':
        exit_for_usage("unknown option", word);
    case 1: /* an operand */
        if (!arguments->check || arguments->file)
            exit_for_usage("unexpected argument", word);
        arguments->file = word;
        break;
    default:
        if (!*optarg)
            exit_for_missing_value(flag);
        *(flag == FLAG_CONFIG ? &arguments->file : &arguments->values[flag - FLAG_SETTING]) =
            optarg;
    }
}

static void parse_arguments(int argc, char **argv, struct arguments *arguments)
{
    struct option flags[SETTING_COUNT + ARRAY_SIZE(other_flags)];

    for (int i = 0; i < SETTING_COUNT; i++)
        flags[i] =
            (struct option){config_settings[i].name, required_argument, NULL, FLAG_SETTING + i};
    memcpy(flags + SETTING_COUNT, other_flags, sizeof(other_flags));

    for (int at = optind, flag; (flag = getopt_long(argc, argv, "-:h", flags, NULL)) != -1;
         at = optind)
        take_flag(arguments, flag, argv[at]);
    if (optind < argc)
        exit_for_usage("unexpected argument", argv[optind]);
    /* A default file that is there but cannot be read is an error. */
    if (!arguments->file && (access(DEFAULT_CONFIG_PATH, F_OK) == 0 || errno != ENOENT))
        arguments->file = DEFAULT_CONFIG_PATH;
}

/* Returns an exit status. */
static int configure(struct config *config, const struct arguments *arguments)
{
    struct problem problem;

    if (config_init(config, &problem) < 0 ||
        (arguments->file && config_read(config, arguments->file, &problem) < 0)) {
        warnx("%s", problem.message);
        return EXIT_FAILURE;
    }
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const char *value = arguments->values[i];

        if (value && config_set(config, &config_settings[i], value, &problem) < 0) {
            warnx("--%s: %s", config_settings[i].name, problem.message);
            return EXIT_USAGE;
        }
    }
    return EXIT_SUCCESS;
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

static int serve(const struct config *config)
{
    struct problem problem;

    raise_descriptor_limit();
    /* A closed standard error and a file size limit are errors to handle, not reasons to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (server_run(config, &problem) == 0)
        return EXIT_SUCCESS;
    warnx("%s", problem.message);
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    struct arguments arguments = {0};
    struct config config;

    parse_arguments(argc, argv, &arguments);

    int status = configure(&config, &arguments);
    if (status == EXIT_SUCCESS && arguments.check) {
        if (!arguments.file)
            puts("# There is no " DEFAULT_CONFIG_PATH ".");
        config_write(&config, stdout);
    } else if (status == EXIT_SUCCESS) {
        status = serve(&config);
    }
    config_free(&config);
    return status;
}
