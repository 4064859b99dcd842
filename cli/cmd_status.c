#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/control.h"
#include "common/units.h"

/* A health check cannot wait as long as a sync may. */
#define STATUS_TIMEOUT_S 10
#define FACTS_MAX 256
#define AGE_TEXT_SIZE (NUMBER_TEXT_SIZE + sizeof(" ago"))

static void give_up(UNUSED int number)
{
    static const char message[] = "warpline: collectord is there, but does not answer\n";
    UNUSED ssize_t written = write(STDERR_FILENO, message, sizeof(message) - 1);

    _exit(EXIT_FAILURE);
}

static struct cell text_cell(const char *string)
{
    return (struct cell){CELL_TEXT, .text = text_of(string)};
}

static struct cell exact_cell(const Wl__Fact *fact)
{
    switch (fact->value_case) {
    case WL__FACT__VALUE_TEXT:
        return text_cell(fact->text);
    case WL__FACT__VALUE_COUNT:
        return (struct cell){CELL_INTEGER, .integer = fact->count};
    case WL__FACT__VALUE_BYTES:
        return (struct cell){CELL_BYTES, .integer = fact->bytes};
    case WL__FACT__VALUE_TIME_NS:
        return (struct cell){CELL_INTEGER, .integer = fact->time_ns};
    default:
        return (struct cell){.type = CELL_NULL};
    }
}

static struct cell readable_cell(const Wl__Fact *fact, char text[AGE_TEXT_SIZE])
{
    char age[NUMBER_TEXT_SIZE];

    switch (fact->value_case) {
    case WL__FACT__VALUE_TEXT:
        return text_cell(fact->text);
    case WL__FACT__VALUE_COUNT:
        snprintf(text, AGE_TEXT_SIZE, "%lld", (long long)fact->count);
        return text_cell(text);
    case WL__FACT__VALUE_BYTES:
        bytes_format(text, fact->bytes);
        return text_cell(text);
    case WL__FACT__VALUE_TIME_NS:
        duration_format(age, (int64_t)((uint64_t)wall_ns() - fact->time_ns));
        snprintf(text, AGE_TEXT_SIZE, "%s ago", age);
        return text_cell(text);
    default:
        return text_cell("none");
    }
}

/* A time is shown as an age, so its name loses the unit. */
static struct cell readable_name(const char *name)
{
    struct cell cell = text_cell(name);
    const char *suffix = strrchr(name, '_');

    if (suffix && strcmp(suffix, "_ns") == 0)
        cell.text.size = suffix - name;
    return cell;
}

/* The notes come first: they are why anyone looks. */
static int print_table(const Wl__Status *status)
{
    struct text names[] = {text_of("collectord"),
                           text_of(status->healthy ? "healthy" : "NOT HEALTHY")};

    for (size_t i = 0; i < status->n_notes; i++) {
        text_show(stdout, text_of(status->notes[i]), WIDTH_UNLIMITED);
        fputs(i + 1 < status->n_notes ? "\n" : "\n\n", stdout);
    }

    struct printer *printer = printer_new(stdout, FORMAT_TABLE, names, ARRAY_SIZE(names));
    int error = printer ? 0 : -ENOMEM;
    for (size_t i = 0; error == 0 && i < status->n_facts; i++) {
        char text[AGE_TEXT_SIZE];

        error = printer_add(printer, (struct cell[]){readable_name(status->facts[i]->name),
                                                     readable_cell(status->facts[i], text)});
    }
    return printer_close(printer, error);
}

/* One a line. NULL without memory. */
static char *join_notes(const Wl__Status *status)
{
    char *notes = NULL;
    size_t size;
    FILE *out = open_memstream(&notes, &size);

    if (!out)
        return NULL;
    for (size_t i = 0; i < status->n_notes; i++)
        fprintf(out, "%s%s", i > 0 ? "\n" : "", status->notes[i]);
    fclose(out);
    return notes;
}

static int print_row(const Wl__Status *status, enum format format)
{
    char *notes = join_notes(status);

    if (!notes)
        return -ENOMEM;

    struct text names[FACTS_MAX] = {text_of("healthy"), text_of("notes")};
    struct cell cells[FACTS_MAX] = {{CELL_INTEGER, .integer = status->healthy}, text_cell(notes)};
    size_t columns = 2;
    for (size_t i = 0; i < status->n_facts && columns < FACTS_MAX; i++, columns++) {
        names[columns] = text_of(status->facts[i]->name);
        cells[columns] = exact_cell(status->facts[i]);
    }

    struct printer *printer = printer_new(stdout, format, names, columns);
    int error = printer_close(printer, printer ? printer_add(printer, cells) : -ENOMEM);
    free(notes);
    return error;
}

/* Returns the exit status. */
static int show(const Wl__Status *status, enum format format)
{
    if (!status) {
        say("collectord answered without a status");
        return EXIT_FAILURE;
    }

    int error = format == FORMAT_TABLE ? print_table(status) : print_row(status, format);
    if (error < 0)
        say("cannot print the status: %s", strerror(-error));
    return error == 0 && status->healthy ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int status_main(const struct options *options)
{
    Wl__StatusRequest body = WL__STATUS_REQUEST__INIT;
    Wl__Request request = WL__REQUEST__INIT;
    struct problem problem;
    Wl__Reply *reply;

    request.body_case = WL__REQUEST__BODY_STATUS;
    request.status = &body;
    signal(SIGALRM, give_up);
    alarm(STATUS_TIMEOUT_S);
    if (control_call(options->socket, &request, &reply, &problem) < 0)
        return fail(&problem);
    alarm(0);

    int status = show(reply->status, options->format);
    wl__reply__free_unpacked(reply, NULL);
    return status;
}

const struct command command_status = {
    .name = "status",
    .summary = "Show how collectord is doing, and fail if it is not recording",
    .options = OPTION_SOCKET | OPTION_FORMAT,
    .main = status_main,
};
