#include "cli/options.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/moment.h"
#include "common/units.h"
#include "common/unix_socket.h"
#include "common/util.h"
#include "proto/names.h"
#include "schema/database.h"

/* getopt_long returns this plus the row of the table for a long option. */
#define FIRST_LONG_OPTION (UCHAR_MAX + 1)
#define HELP_INDENT 24
#define INTERVAL_MIN_NS (100 * NS_PER_MS)

struct option_row {
    unsigned bit;
    char letter; /* 0 for none */
    const char *name;
    const char *value_name; /* NULL for an option that takes no value */
    const char *help;
    const char *expects;
    const char *variable; /* of the environment, which overrides the fallback */
    const char *fallback;
    bool (*set)(struct options *options, const char *value);
};

static bool set_output(struct options *options, const char *value)
{
    options->output = value;
    return true;
}

static bool set_level(struct options *options, const char *value)
{
    Wl__Level level;

    if (!level_parse(value, &level))
        return false;
    options->level = level_name(level);
    return true;
}

static bool set_linger(struct options *options, const char *value)
{
    return duration_parse(value, &options->linger_ns);
}

static bool set_socket(struct options *options, const char *value)
{
    options->socket = value;
    return true;
}

static bool set_db(struct options *options, const char *value)
{
    options->db = value;
    return true;
}

static bool add_db(struct options *options, const char *value)
{
    if (options->db_count == DBS_MAX)
        return false;
    options->db = options->dbs[options->db_count++] = value;
    return true;
}

static bool set_format(struct options *options, const char *value)
{
    return format_parse(value, &options->format);
}

static bool set_pid(struct options *options, const char *value)
{
    char *end;
    long pid = strtol(value, &end, 10);

    options->pid = pid;
    return *end == '\0' && pid > 0 && pid <= INT32_MAX;
}

static bool set_job(struct options *options, const char *value)
{
    options->job = value;
    return true;
}

static bool set_for(struct options *options, const char *value)
{
    return duration_parse(value, &options->for_ns) && options->for_ns > 0;
}

static bool set_gpu(struct options *options, const char *value)
{
    char *end;
    long gpu = strtol(value, &end, 10);

    options->one_gpu = true;
    options->gpu = gpu;
    return *end == '\0' && gpu >= 0 && gpu <= INT32_MAX;
}

static bool set_since(struct options *options, const char *value)
{
    return moment_parse(value, wall_ns(), &options->since_ns);
}

static bool set_until(struct options *options, const char *value)
{
    return moment_parse(value, wall_ns(), &options->until_ns);
}

static bool set_by(struct options *options, const char *value)
{
    options->by = value;
    return true;
}

static bool set_limit(struct options *options, const char *value)
{
    bool all = strcasecmp(value, "all") == 0;
    char *end;

    options->limit = all ? -1 : strtoll(value, &end, 10);
    return all || (*end == '\0' && options->limit > 0);
}

static bool set_show_sql(struct options *options, UNUSED const char *value)
{
    options->show_sql = true;
    return true;
}

/* A bare number is a percentage too. */
static bool set_fail_over(struct options *options, const char *value)
{
    char *end;

    options->fails_over = true;
    options->fail_over = strtod(value, &end) / 100;
    return end != value && (*end == '\0' || strcmp(end + strspn(end, " "), "%") == 0) &&
           isfinite(options->fail_over) && options->fail_over >= 0;
}

static bool set_interval(struct options *options, const char *value)
{
    return duration_parse(value, &options->interval_ns) && options->interval_ns >= INTERVAL_MIN_NS;
}

static bool set_once(struct options *options, UNUSED const char *value)
{
    options->once = true;
    return true;
}

static bool set_export_format(struct options *options, const char *value)
{
    options->export_format = value;
    return true;
}

static bool set_export_output(struct options *options, const char *value)
{
    options->export_output = value;
    return true;
}

static bool set_folder(struct options *options, const char *value)
{
    options->folder = value;
    return true;
}

static bool set_detail(struct options *options, const char *value)
{
    options->detail = value;
    return true;
}

static bool set_engine(struct options *options, const char *value)
{
    options->engine = strcasecmp(value, "trino") == 0 ? "trino" : "duckdb";
    return strcasecmp(value, options->engine) == 0;
}

#define A_MOMENT "a time such as 10m (ago), 2026-03-01T14:30 or 1772375400"

static const struct option_row rows[] = {
    {OPTION_PID, 0, "pid", "PID", "only this process", "a process id of the host", NULL, NULL,
     set_pid},
    {OPTION_JOB, 0, "job", "JOB", "only this job's processes", "a job's label", NULL, NULL,
     set_job},
    {OPTION_GPU, 0, "gpu", "N", "only this GPU", "the node's number for a GPU", NULL, NULL,
     set_gpu},
    {OPTION_SINCE, 0, "since", "TIME", "only what ends at this time or later", A_MOMENT, NULL, NULL,
     set_since},
    {OPTION_UNTIL, 0, "until", "TIME", "only what starts by this time", A_MOMENT, NULL, NULL,
     set_until},
    {OPTION_FOR, 0, "for", "TIME", "go back to the level before after this long",
     "a time such as 30s or 2m", NULL, NULL, set_for},
    {OPTION_OUTPUT, 'o', "output", "FILE", "the file to create", "a path", NULL, "trace.db",
     set_output},
    {OPTION_LEVEL, 0, "level", "LEVEL", "what to record", "off, standby, gpu, calls or full", NULL,
     NULL, set_level},
    {OPTION_LINGER, 0, "linger", "TIME", "how long processes left behind get to start CUDA",
     "a time such as 30s or 2m", NULL, "5s", set_linger},
    {OPTION_SOCKET, 0, "socket", "PATH", "where collectord listens", "a path", "WARPLINE_SOCKET",
     DEFAULT_SOCKET_PATH, set_socket},
    {OPTION_DB, 0, "db", "PATH", "the database to read", "a path", "WARPLINE_DB", DEFAULT_DB_PATH,
     set_db},
    {OPTION_DBS, 0, "db", "PATH",
     "a database to read; several are merged (default $WARPLINE_DB, then the node's)",
     "a path, at most 4096 times", NULL, NULL, add_db},
    {OPTION_TO, 0, "to", "DIR", "the fleet's folder", "a path", NULL, NULL, set_folder},
    {OPTION_FROM, 0, "from", "DIR", "the fleet's folder", "a path", NULL, NULL, set_folder},
    {OPTION_DETAIL, 0, "detail", "VIEWS", "ship this detail too",
     "all, or views such as kernels,memcpys", NULL, NULL, set_detail},
    {OPTION_ENGINE, 0, "engine", "ENGINE", "whose SQL to write", "duckdb or trino", NULL, "duckdb",
     set_engine},
    {OPTION_FORMAT, 0, "format", "FORMAT", "how to print rows", "table, csv or json", NULL, "table",
     set_format},
    {OPTION_BY, 0, "by", "TABLE", "only this table of the report", "one of those listed above",
     NULL, NULL, set_by},
    {OPTION_LIMIT, 0, "limit", "N", "the most rows of a table", "a number above 0, or all", NULL,
     "20", set_limit},
    {OPTION_SHOW_SQL, 0, "show-sql", NULL, "print the query in place of its rows", NULL, NULL, NULL,
     set_show_sql},
    {OPTION_FAIL_OVER, 0, "fail-over", "N%",
     "for diff: fail if a kernel is slower by more than this", "a percentage such as 5%", NULL,
     NULL, set_fail_over},
    {OPTION_INTERVAL, 0, "interval", "TIME", "how often to draw", "a time of 100ms or more", NULL,
     "1s", set_interval},
    {OPTION_ONCE, 0, "once", NULL, "print the view once, as plain text", NULL, NULL, NULL,
     set_once},
    {OPTION_EXPORT, 0, "format", "FORMAT", "what to write", "one of those listed above", NULL, NULL,
     set_export_format},
    {OPTION_EXPORT, 'o', "output", "FILE", "the file to create", "a path", NULL, NULL,
     set_export_output},
};

/* The accepted rows and --help, as getopt_long wants them. */
struct grammar {
    char letters[sizeof("+:h") + 2 * ARRAY_SIZE(rows)];
    struct option names[ARRAY_SIZE(rows) + 2];
};

static void grammar_init(struct grammar *grammar, unsigned accepted)
{
    *grammar = (struct grammar){.letters = "+:h", .names = {{"help", no_argument, NULL, 'h'}}};

    char *letter = grammar->letters + strlen(grammar->letters);
    struct option *name = grammar->names + 1;

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        if (!(rows[i].bit & accepted))
            continue;
        *name++ =
            (struct option){rows[i].name, rows[i].value_name ? required_argument : no_argument,
                            NULL, FIRST_LONG_OPTION + i};
        if (rows[i].letter) {
            *letter++ = rows[i].letter;
            *letter++ = ':';
        }
    }
}

static void set_defaults(struct options *options)
{
    *options = (struct options){0};
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        const char *value = rows[i].variable ? getenv(rows[i].variable) : NULL;

        if (!value || !*value)
            value = rows[i].fallback;
        if (value)
            rows[i].set(options, value);
    }
}

static int take_option(struct options *options, unsigned accepted, int code, const char *word,
                       struct problem *problem)
{
    if (code == 'h') {
        options->help = true;
        return 0;
    }
    if (code == ':')
        return problem_set(problem, -EINVAL, "%s needs a value", word);

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        if (!(rows[i].bit & accepted) ||
            (code != rows[i].letter && code != FIRST_LONG_OPTION + (int)i))
            continue;
        if ((!rows[i].value_name || *optarg) && rows[i].set(options, optarg))
            return 0;
        return problem_set(problem, -EINVAL, "--%s takes %s, not '%s'", rows[i].name,
                           rows[i].expects, optarg);
    }
    return problem_set(problem, -EINVAL, "unknown option '%s'", word);
}

/* No option's name holds white space, so SQL that opens with a "-- comment" is an operand. */
static bool is_operand(const char *word)
{
    if (word[0] != '-' || word[1] == '\0')
        return true;
    return word[1] == '-' && strcspn(word, " \t\r\n") < strcspn(word, "=");
}

int options_parse(struct options *options, unsigned accepted, bool stop_at_operand, int argc,
                  char **argv, struct problem *problem)
{
    struct grammar grammar;
    char **operand = argv + 1;

    grammar_init(&grammar, accepted);
    set_defaults(options);
    options->operands = operand;

    for (optind = 1; optind < argc;) {
        char *word = argv[optind];

        if (is_operand(word)) {
            if (stop_at_operand)
                break;
            *operand++ = argv[optind++];
            continue;
        }

        int code = getopt_long(argc, argv, grammar.letters, grammar.names, NULL);
        if (code == -1) /* "--" */
            break;
        if (take_option(options, accepted, code, word, problem) < 0)
            return -EINVAL;
    }
    while (optind < argc)
        *operand++ = argv[optind++];
    *operand = NULL;
    if (options->until_ns && options->since_ns > options->until_ns)
        return problem_set(problem, -EINVAL, "--since is later than --until");
    return 0;
}

static void describe_row(FILE *out, const struct option_row *row)
{
    int width = row->letter ? fprintf(out, "  -%c, ", row->letter) : fprintf(out, "      ");

    width += fprintf(out, "--%s %s", row->name, row->value_name ?: "");
    fprintf(out, "%*s%s", HELP_INDENT - width, "", row->help);
    if (row->expects)
        fprintf(out, "\n%*s%s", HELP_INDENT, "", row->expects);
    if (row->variable)
        fprintf(out, "; default $%s, then %s", row->variable, row->fallback);
    else if (row->fallback)
        fprintf(out, "; default %s", row->fallback);
    fputc('\n', out);
}

void options_describe(FILE *out, unsigned accepted)
{
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        if (rows[i].bit & accepted)
            describe_row(out, &rows[i]);
    }
}
