#include <string.h>
#include <strings.h>

#include "cli/command.h"
#include "cli/export/formats.h"
#include "cli/output_file.h"
#include "cli/partial_file.h"

static const struct export_format {
    const char *name;
    const char *summary;
    const char *suffixes[2]; /* of the files that are in this format if none is named */
    export_fn *write;
} formats[] = {
    {"html", "one page to look at and to send", {".html", ".htm"}, export_html},
};

static bool has_suffix(const char *path, const char *suffix)
{
    return suffix && strlen(path) > strlen(suffix) &&
           strcasecmp(path + strlen(path) - strlen(suffix), suffix) == 0;
}

static const struct export_format *format_find(const char *name, const char *path)
{
    for (const struct export_format *format = formats; format < formats + ARRAY_SIZE(formats);
         format++)
        if (name ? strcasecmp(name, format->name) == 0
                 : has_suffix(path, format->suffixes[0]) || has_suffix(path, format->suffixes[1]))
            return format;
    return NULL;
}

static void describe_formats(FILE *out)
{
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
        fprintf(out, "  %-8s%s\n", formats[i].name, formats[i].summary);
}

static int write_file(const struct export_format *format, const struct options *options)
{
    const char *output = options->export_output;
    struct partial_file partial;
    struct problem problem;

    if (output_file_check(output, &problem) < 0 ||
        partial_file_create(&partial, output, &problem) < 0)
        return fail(&problem);
    if (format->write(options, partial.path, &problem) < 0 ||
        partial_file_keep(&partial, output, &problem) < 0) {
        partial_file_remove(&partial);
        return fail(&problem);
    }
    say("wrote %s", output);
    return EXIT_SUCCESS;
}

static int export_main(const struct options *options)
{
    const char *name = options->export_format, *output = options->export_output;
    const struct export_format *format = output ? format_find(name, output) : NULL;

    if (format)
        return write_file(format, options);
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
    .options = OPTION_FILTERS | OPTION_DB | OPTION_EXPORT,
    .describe_operands = describe_formats,
    .main = export_main,
};
