#include "cli/text.h"

#include <stdbool.h>
#include <wchar.h>

#define ELLIPSIS "..."
#define ELLIPSIS_WIDTH (sizeof(ELLIPSIS) - 1)
#define REPLACEMENT_CHARACTER 0xfffd
#define ESCAPE_SIZE sizeof("\\U00000000")

struct character {
    const char *bytes;
    size_t size;
    uint32_t code; /* the byte itself if it is not valid */
    bool valid;
};

/* Returns the length of the UTF-8 sequence that opens the text, or 0 if it is not a valid one. */
static size_t decode_sequence(struct text text, uint32_t *code)
{
    static const uint32_t lowest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text.bytes;
    size_t size = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);

    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || size > text.size)
        return 0;
    *code = bytes[0] & (0x7f >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }

    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < lowest[size] || *code > 0x10ffff || surrogate ? 0 : size;
}

/* Takes the first character off a text that is not empty. */
static struct character text_take(struct text *text)
{
    unsigned char first = text->bytes[0];
    struct character character = {text->bytes, 1, first, first < 0x80};
    uint32_t code;
    size_t size = character.valid ? 0 : decode_sequence(*text, &code);

    if (size > 0)
        character = (struct character){text->bytes, size, code, true};
    text->bytes += character.size;
    text->size -= character.size;
    return character;
}

/* Whether a terminal would act on it: an invalid byte, a control, or a change of text direction. */
static bool character_is_unsafe(struct character character)
{
    uint32_t code = character.code;

    return !character.valid || code < 0x20 || (code >= 0x7f && code < 0xa0) ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

static bool character_is_one_of(struct character character, const char *set)
{
    return character.code > 0 && character.code < 0x80 && strchr(set, (int)character.code);
}

static void character_write(FILE *out, struct character character)
{
    for (size_t i = 0; i < character.size; i++)
        putc_unlocked(character.bytes[i], out);
}

static size_t character_escape(struct character character, char escape[ESCAPE_SIZE])
{
    if (character_is_one_of(character, "\t\n\r"))
        return snprintf(escape, ESCAPE_SIZE, "\\%c", "tn..r"[character.code - '\t']);
    if (character.size == 1)
        return snprintf(escape, ESCAPE_SIZE, "\\x%02x", character.code);
    if (character.code <= 0xffff)
        return snprintf(escape, ESCAPE_SIZE, "\\u%04x", character.code);
    return snprintf(escape, ESCAPE_SIZE, "\\U%08x", character.code);
}

/* Returns the columns that the character takes, and writes it unless `out` is NULL. */
static size_t character_show(FILE *out, struct character character)
{
    char escape[ESCAPE_SIZE];
    int width = character_is_unsafe(character) ? -1 : wcwidth((wchar_t)character.code);

    if (width < 0) {
        width = character_escape(character, escape);
        character = (struct character){.bytes = escape, .size = width};
    }
    if (out)
        character_write(out, character);
    return width;
}

size_t text_width(struct text text)
{
    size_t width = 0;

    while (text.size > 0)
        width += character_show(NULL, text_take(&text));
    return width;
}

size_t text_show(FILE *out, struct text text, size_t max_width)
{
    bool cut = max_width != WIDTH_UNLIMITED && text_width(text) > max_width;
    size_t width = 0;

    while (text.size > 0) {
        struct character character = text_take(&text);

        if (cut && width + character_show(NULL, character) + ELLIPSIS_WIDTH > max_width)
            break;
        width += character_show(out, character);
    }
    for (size_t i = 0; cut && i < ELLIPSIS_WIDTH && width < max_width; i++, width++)
        putc_unlocked(ELLIPSIS[i], out);
    return width;
}

static bool text_has_one_of(struct text text, const char *set)
{
    for (; *set; set++) {
        if (memchr(text.bytes, *set, text.size))
            return true;
    }
    return false;
}

void text_write_csv(FILE *out, struct text text)
{
    /* Quotes tell an empty text from NULL. Some spreadsheets split at semicolons and tabs. */
    bool quoted = text.size == 0 || text_has_one_of(text, ",;\"\t\r\n");

    if (quoted)
        putc_unlocked('"', out);
    if (text.size > 0 && text_has_one_of((struct text){text.bytes, 1}, "=+-@\t\r"))
        putc_unlocked('\'', out);
    while (text.size > 0) {
        struct character character = text_take(&text);

        if (character.code == '"')
            fputs("\"\"", out);
        else if (character_is_unsafe(character) && !character_is_one_of(character, "\t\r\n"))
            character_show(out, character);
        else
            character_write(out, character);
    }
    if (quoted)
        putc_unlocked('"', out);
}

void text_write_json(FILE *out, struct text text)
{
    putc_unlocked('"', out);
    while (text.size > 0) {
        struct character character = text_take(&text);

        if (character_is_one_of(character, "\"\\"))
            putc_unlocked('\\', out);
        if (character_is_unsafe(character))
            fprintf(out, "\\u%04x", character.valid ? character.code : REPLACEMENT_CHARACTER);
        else
            character_write(out, character);
    }
    putc_unlocked('"', out);
}

void text_write_shell(FILE *out, const char *string)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-./_";

    if (*string && string[strspn(string, plain)] == '\0') {
        fputs(string, out);
        return;
    }
    fputc('\'', out);
    for (; *string; string++) {
        if (*string == '\'')
            fputs("'\\''", out);
        else
            fputc(*string, out);
    }
    fputc('\'', out);
}
