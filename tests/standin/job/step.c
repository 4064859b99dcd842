#include "tests/standin/job/step.h"

#include <ctype.h>
#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/standin/words.h"

#define EXIT_BAD_SCRIPT 64
#define SPACES " \t\r\n"

void step_fail(const struct step *step, const char *format, ...)
{
    va_list arguments;

    fprintf(stderr, "playjob: line %d: ", step->line);
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _exit(EXIT_BAD_SCRIPT);
}

void *checked(void *allocated)
{
    if (!allocated) {
        fputs("playjob: out of memory\n", stderr);
        abort();
    }
    return allocated;
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(left, right);
}

const char *intern(const char *text)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *texts;

    pthread_mutex_lock(&lock);
    const char **node = checked(tsearch(text, &texts, compare_texts));
    if (*node == text)
        *node = checked(strdup(text));
    const char *copy = *node;
    pthread_mutex_unlock(&lock);
    return copy;
}

static int64_t parse_number(const struct step *step, const char *text)
{
    static const struct {
        const char *suffix;
        uint64_t scale;
    } units[] = {{"", 1}, {"ns", 1}, {"us", NS_PER_US}, {"ms", NS_PER_MS}, {"s", NS_PER_S}};
    char *suffix;
    uint64_t number = strtoull(text, &suffix, strncmp(text, "0x", 2) == 0 ? 16 : 10);

    for (size_t i = 0; suffix != text && i < ARRAY_SIZE(units); i++) {
        if (strcmp(suffix, units[i].suffix) == 0)
            return (int64_t)(number * units[i].scale);
    }
    step_fail(step, "'%s' is not a number", text);
}

static struct moment parse_moment(const struct step *step, const char *text)
{
    if (*text == '@')
        return (struct moment){MOMENT_RAW, parse_number(step, text + 1)};
    return (struct moment){*text == '+' ? MOMENT_FROM_NOW : MOMENT_FROM_ORIGIN,
                           parse_number(step, text)};
}

static void parse_triple(const struct step *step, char *text, int64_t triple[3])
{
    for (int i = 0; i < 3 && text; i++)
        triple[i] = parse_number(step, strsep(&text, ",."));
    if (text)
        step_fail(step, "more than three numbers in a list");
}

static const char *parse_text(const struct step *step, char *text)
{
    char *out = text;

    for (const char *in = text; *in; in++) {
        if (*in != '%') {
            *out++ = *in;
            continue;
        }
        if (!isxdigit((unsigned char)in[1]) || !isxdigit((unsigned char)in[2]))
            step_fail(step, "%% needs two hexadecimal digits");
        *out++ = (char)strtol((char[]){in[1], in[2], '\0'}, NULL, 16);
        in += 2;
    }
    *out = '\0';
    return intern(text);
}

static void set_field(struct step *step, const char *key, char *text)
{
#define SET(field, statement)       \
    if (strcmp(key, #field) == 0) { \
        statement;                  \
        return;                     \
    }
#define NUMBER(field, fallback) SET(field, step->field = parse_number(step, text))
#define TEXT(field) SET(field, step->field = parse_text(step, text))
#define MOMENT(field) SET(field, step->field = parse_moment(step, text))
#define TRIPLE(field) SET(field, parse_triple(step, text, step->field))
    STEP_FIELDS(NUMBER, TEXT, MOMENT, TRIPLE)
    step_fail(step, "no field is called '%s'", key);
}

static void pad_name(struct step *step)
{
    size_t size = (size_t)step->pad;
    char *padded = memset(checked(calloc(1, size + 1)), 'x', size);

    if (step->name)
        memcpy(padded, step->name, strnlen(step->name, size));
    step->name = intern(padded);
    free(padded);
}

void step_parse(struct step *step, const struct command *command, int line, char *words)
{
#define NUMBER_DEFAULT(field, fallback) .field = (fallback),
#define TRIPLE_DEFAULT(field) .field = {1, 1, 1},
#define NO_DEFAULT(field)
    *step = (struct step){.command = command,
                          .line = line,
                          STEP_FIELDS(NUMBER_DEFAULT, NO_DEFAULT, NO_DEFAULT, TRIPLE_DEFAULT)};

    for (char *word; (word = strtok_r(NULL, SPACES, &words));) {
        char *key = strsep(&word, "=");

        if (word)
            set_field(step, key, word);
        else if (command->bare)
            set_field(step, command->bare, key);
        else
            step_fail(step, "'%s' is not key=value", key);
    }
    if (step->pad > 0)
        pad_name(step);
}

int step_word(const struct step *step, const struct words *words, const char *word, int fallback)
{
    if (!word)
        return fallback;
    if (isdigit((unsigned char)*word))
        return (int)parse_number(step, word);

    int value = words_find(words, word);

    if (value < 0)
        step_fail(step, "'%s' means nothing here", word);
    return value;
}
