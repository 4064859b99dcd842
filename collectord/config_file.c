/* The INI file. inih parses it, from lines that next_line has counted and vetted. */
#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <string.h>
#include <strings.h>

#include "collectord/config.h"
#include "common/unix_socket.h"

#define FILE_MAX_SIZE (64 * KIB)
#define VALUE_MAX_SIZE 256
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define NO_BREAK_SPACE "\xC2\xA0"
#define BLANKS " \t"

struct reading {
    struct config *config;
    const char *next, *end;
    int line;
    int set_at[SETTING_COUNT];
    int fault_line; /* 0 until there is a fault */
    struct problem fault;
};

static int vet_line(const char *start, size_t size, size_t max_size, struct problem *problem)
{
    for (size_t i = 0; i < size; i++) {
        if (iscntrl((unsigned char)start[i]) && start[i] != '\t')
            return problem_set(problem, -EILSEQ,
                               "control character 0x%02x; save the file as UTF-8, with LF or CRLF",
                               start[i]);
    }
    if (*start == '#' || *start == ';')
        return 0;
    if (memmem(start, size, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)))
        return problem_set(problem, -EILSEQ, "a no-break space (U+00A0); type a plain one");
    if (size > max_size)
        return problem_set(problem, -E2BIG, "the line is longer than %zu bytes", max_size);
    return 0;
}

/* Indentation is dropped, or inih would take the line for more of the value above it. */
static char *next_line(char *line, int capacity, void *context)
{
    struct reading *reading = context;

    if (reading->fault_line || reading->next >= reading->end)
        return NULL;

    const char *start = reading->next + strspn(reading->next, BLANKS);
    const char *newline = memchr(start, '\n', reading->end - start);
    size_t size = (newline ? newline : reading->end) - start;

    reading->next = start + size + 1;
    reading->line++;
    while (size > 0 && isspace((unsigned char)start[size - 1]))
        size--;
    if (vet_line(start, size, capacity - sizeof("\r\n"), &reading->fault) < 0) {
        reading->fault_line = reading->line;
        return NULL;
    }
    snprintf(line, capacity, "%.*s", (int)size, start);
    return line;
}

/* Any letter case will do, and '_' for '-'. */
static const struct setting *setting_find(const char *name)
{
    for (const struct setting *setting = config_settings; setting < config_settings + SETTING_COUNT;
         setting++) {
        const char *typed = name, *known = setting->name;

        while (*known && *known == (*typed == '_' ? '-' : tolower((unsigned char)*typed))) {
            typed++;
            known++;
        }
        if (!*typed && !*known)
            return setting;
    }
    return NULL;
}

/* The length of a value that may be followed by blanks and a '#' comment. */
static size_t length_before_comment(const char *text)
{
    size_t length = 0;

    for (const char *word = text; *word && *word != '#'; word += strspn(word, BLANKS)) {
        word += strcspn(word, BLANKS);
        length = word - text;
    }
    return length;
}

static int unwrap(const char *text, char value[VALUE_MAX_SIZE], struct problem *problem)
{
    size_t length = length_before_comment(text);

    if (*text == '"' || *text == '\'') {
        const char *close = strchr(text + 1, *text);

        if (!close || length_before_comment(close + 1) > 0)
            return problem_set(problem, -EINVAL, "the quotes do not enclose the value: %s", text);
        length = close - ++text;
    }
    snprintf(value, VALUE_MAX_SIZE, "%.*s", (int)length, text);
    return 0;
}

static int apply(struct reading *reading, const char *section, const char *name, const char *text)
{
    const struct setting *setting = setting_find(name);
    struct problem *fault = &reading->fault, why;
    char value[VALUE_MAX_SIZE];
    struct sockaddr_un address;

    if (*section && strcasecmp(section, "collectord") != 0)
        return problem_set(fault, -EINVAL, "'%s' is under [%s]; the only section is [collectord]",
                           name, section);
    if (!setting)
        return problem_set(fault, -EINVAL, "there is no setting '%s' (see collectord --help)",
                           name);

    int *set_at = &reading->set_at[setting - config_settings];
    if (*set_at)
        return problem_set(fault, -EINVAL, "%s is already set on line %d", setting->name, *set_at);
    *set_at = reading->line;
    if (unwrap(text, value, &why) < 0 || config_set(reading->config, setting, value, &why) < 0)
        return problem_set(fault, -EINVAL, "%s: %s", setting->name, why.message);
    if (unix_socket_address(&address, reading->config->socket_path) < 0)
        return problem_set(fault, -EINVAL, "socket: the path is too long (over %zu bytes)",
                           sizeof(address.sun_path) - 1);
    return 0;
}

static int on_pair(void *context, const char *section, const char *name, const char *value)
{
    struct reading *reading = context;

    if (apply(reading, section, name, value) < 0)
        reading->fault_line = reading->line;
    return !reading->fault_line;
}

/* Returns the size of the text, which is NUL-terminated, or -errno. */
static ssize_t read_whole(const char *path, char text[FILE_MAX_SIZE + 1])
{
    FILE *file = fopen(path, "re");

    if (!file)
        return -errno;

    size_t size = fread(text, 1, FILE_MAX_SIZE + 1, file);
    int error = ferror(file) ? -errno : 0;
    fclose(file);
    if (error < 0 || size > FILE_MAX_SIZE)
        return error < 0 ? error : -EFBIG;
    text[size] = '\0';
    return size;
}

int config_read(struct config *config, const char *path, struct problem *problem)
{
    char text[FILE_MAX_SIZE + 1] = "";
    ssize_t size = read_whole(path, text);

    if (size == -EFBIG)
        return problem_set(problem, -EFBIG, "%s is over %zu KiB, too large for a file of settings",
                           path, FILE_MAX_SIZE / KIB);
    if (size < 0)
        return problem_set(problem, size, "cannot read %s: %s", path, strerror(-size));

    struct reading reading = {.config = config, .next = text, .end = text + size};
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        reading.next += strlen(BYTE_ORDER_MARK);

    int line = ini_parse_stream(next_line, &reading, on_pair, &reading);
    if (line < 0)
        return problem_set(problem, -ENOMEM, "cannot read %s: out of memory", path);
    if (line > 0 && line != reading.fault_line)
        return problem_set(problem, -EINVAL,
                           "%s:%d: expected NAME = VALUE, [collectord] or a comment", path, line);
    if (reading.fault_line)
        return problem_set(problem, -EINVAL, "%s:%d: %s", path, reading.fault_line,
                           reading.fault.message);
    return 0;
}
