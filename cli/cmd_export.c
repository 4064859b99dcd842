#include "cli/command.h"
#include "cli/export/formats.h"
#include "cli/export/inputs.h"
#include "cli/export/sqlite.h"
#include "cli/output_file.h"
#include "cli/partial_file.h"
#include "cli/report/caveats.h"

/* The file is a database with the chosen rows, and with what is known to be missing from them. */
static int write_database(const struct options *options, const char *path, struct problem *problem)
{
    const struct options written = {
        .db = path, .since_ns = options->since_ns, .until_ns = options->until_ns};
    struct source *source = NULL;
    int error = export_sqlite(options, path, problem);

    if (error == 0)
        error = source_open(&written, &source, problem);
    if (error == 0)
        error = caveats_tell(source, caveat_say, NULL, problem);
    source_close(source);
    return error;
}

static const struct export_format {
    const char *name;
    const char *summary;
    const char *suffixes[2]; /* of the files that are in this format if none is named */
    export_fn *write;
    bool merges; /* whether it takes several inputs itself */
    int (*write_ranks)(const struct options *options, struct problem *problem); /* or NULL */
} formats[] = {
    {"html", "one page to look at and to send", {".html", ".htm"}, .write = export_html},
    {"chrome",
     "PyTorch's trace JSON, for Perfetto; " RANK_MARK " in FILE gives one a rank",
     {".json", ".json.gz"},
     export_chrome,
     .write_ranks = export_chrome_ranks},
    {"nsys", "the SQLite export of Nsight Systems; name it FILE.sqlite", .write = export_nsys},
    {"sqlite",
     "a closed Warpline database, to keep or send",
     {".db"},
     write_database,
     .merges = true},
};

static const struct export_format *format_find(const char *name, const char *path)
{
    for (const struct export_format *format = formats; format < formats + ARRAY_SIZE(formats);
         format++)
        if (name ? strcasecmp(name, format->name) == 0
                 : export_has_suffix(path, format->suffixes[0]) ||
                       export_has_suffix(path, format->suffixes[1]))
            return format;
    return NULL;
}

static void describe_formats(FILE *out)
{
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
        fprintf(out, "  %-8s%s\n", formats[i].name, formats[i].summary);
}

/* With no `path`, it writes a file for each rank. */
static int write_joined(const struct export_format *format, const struct options *options,
                        const char *path, struct problem *problem)
{
    struct partial_file merged;
    struct options joined;
    int error = inputs_join(options, &merged, &joined, problem);

    if (error == 0)
        error =
            path ? format->write(&joined, path, problem) : format->write_ranks(&joined, problem);
    partial_file_remove(&merged);
    return error;
}

static int write_file(const struct export_format *format, const struct options *options)
{
    const char *output = options->export_output;
    struct partial_file partial;
    struct problem problem;

    if (output_file_check(output, &problem) < 0 ||
        partial_file_create(&partial, output, &problem) < 0)
        return fail(&problem);

    int error = format->merges ? format->write(options, partial.path, &problem)
                               : write_joined(format, options, partial.path, &problem);
    if (error < 0 || partial_file_keep(&partial, output, &problem) < 0) {
        partial_file_remove(&partial);
        return fail(&problem);
    }
    say("wrote %s", output);
    return EXIT_SUCCESS;
}

static int write_ranks(const struct export_format *format, const struct options *options)
{
    struct problem problem;

    if (!format->write_ranks) {
        say("only the format chrome has a file for each " RANK_MARK);
        return EXIT_USAGE;
    }
    return write_joined(format, options, NULL, &problem) < 0 ? fail(&problem) : EXIT_SUCCESS;
}

static int export_main(const struct options *options)
{
    const char *name = options->export_format, *output = options->export_output;
    const struct export_format *format = output ? format_find(name, output) : NULL;

    if (output && strcmp(output, "-") == 0) {
        say("export cannot write to standard output; name a file with -o");
        return EXIT_USAGE;
    }
    if (format)
        return strstr(output, RANK_MARK) ? write_ranks(format, options)
                                         : write_file(format, options);
    if (!output)
        say("name the file to create with -o; see 'warpline help export'");
    else if (name)
        say("there is no format '%s'; see 'warpline help export'", name);
    else
        say("cannot tell a format from the name %s; give --format", output);
    return EXIT_USAGE;
}

const struct command command_export = {
    .name = "export",
    .summary = "Write a trace in another format",
    .options = OPTION_FILTERS | OPTION_DBS | OPTION_EXPORT,
    .describe_operands = describe_formats,
    .main = export_main,
};
