#include "collectord/text.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "common/util.h"

#define REPLACEMENT "\xef\xbf\xbd"
#define REPLACEMENT_SIZE (sizeof(REPLACEMENT) - 1)

/* The well-formed sequences, by their first two bytes. Any further byte is 0x80 to 0xbf. */
static const struct sequence {
    uint8_t first_min, first_max, second_min, second_max, size;
} sequences[] = {
    {0x01, 0x7f, 0x00, 0x00, 1}, {0xc2, 0xdf, 0x80, 0xbf, 2}, {0xe0, 0xe0, 0xa0, 0xbf, 3},
    {0xe1, 0xec, 0x80, 0xbf, 3}, {0xed, 0xed, 0x80, 0x9f, 3}, {0xee, 0xef, 0x80, 0xbf, 3},
    {0xf0, 0xf0, 0x90, 0xbf, 4}, {0xf1, 0xf3, 0x80, 0xbf, 4}, {0xf4, 0xf4, 0x80, 0x8f, 4},
};

static bool sequence_matches(const struct sequence *sequence, const uint8_t *bytes, size_t size)
{
    if (bytes[0] < sequence->first_min || bytes[0] > sequence->first_max || size < sequence->size)
        return false;
    for (size_t i = 2; i < sequence->size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return false;
    }
    return sequence->size == 1 ||
           (bytes[1] >= sequence->second_min && bytes[1] <= sequence->second_max);
}

/* 0 if the bytes do not start with a character. */
static size_t character_size(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < ARRAY_SIZE(sequences); i++) {
        if (sequence_matches(&sequences[i], bytes, size))
            return sequences[i].size;
    }
    return 0;
}

char *text_clean(const uint8_t *bytes, size_t size)
{
    char *text = malloc(size * REPLACEMENT_SIZE + 1);
    char *end = text;

    if (!text)
        return NULL;
    for (size_t at = 0; at < size;) {
        size_t good = character_size(bytes + at, size - at);

        end = good ? mempcpy(end, bytes + at, good) : mempcpy(end, REPLACEMENT, REPLACEMENT_SIZE);
        at += good ? good : 1;
    }
    *end = '\0';
    return text;
}

static bool is_api_suffix(const uint8_t *word, size_t size)
{
    if (size == 4 && (memcmp(word, "ptsz", 4) == 0 || memcmp(word, "ptds", 4) == 0))
        return true;
    for (size_t i = 1; i < size; i++) {
        if (!isdigit(word[i]))
            return false;
    }
    return size > 1 && word[0] == 'v';
}

size_t text_api_stem(const uint8_t *name, size_t size)
{
    while (size > 0) {
        const uint8_t *mark = memrchr(name, '_', size);

        if (!mark || mark == name || !is_api_suffix(mark + 1, name + size - mark - 1))
            break;
        size = mark - name;
    }
    return size;
}
