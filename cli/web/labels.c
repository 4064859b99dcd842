#include "cli/web/labels.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cli/web/json.h"

struct label {
    struct text text; /* first, so that a text serves as the key */
    size_t uses, number;
    char bytes[];
};

static int compare_texts(const void *left, const void *right)
{
    const struct text *a = left, *b = right;

    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    return memcmp(a->bytes, b->bytes, a->size);
}

static struct label *label_add(struct labels *labels, struct text text)
{
    struct label *label = malloc(sizeof(*label) + text.size);

    if (!label)
        return NULL;
    *label = (struct label){.text = {label->bytes, text.size}};
    memcpy(label->bytes, text.bytes, text.size);
    if (!tsearch(label, &labels->tree, compare_texts)) {
        free(label);
        return NULL;
    }
    labels->size += text.size;
    return label;
}

int label_take(struct labels *labels, struct text text, struct label **label)
{
    *label = NULL;
    if (!text.bytes)
        return 0;
    /* One byte more than is written, to know that it was cut. */
    text.size = MIN(text.size, JSON_TEXT_MAX_SIZE + 1);

    struct label **found = tfind(&text, &labels->tree, compare_texts);
    *label = found ? *found : label_add(labels, text);
    if (!*label)
        return -ENOMEM;
    (*label)->uses++;
    return 0;
}

void label_drop(struct labels *labels, struct label *label)
{
    if (label && --label->uses == 0) {
        tdelete(label, &labels->tree, compare_texts);
        labels->size -= label->text.size;
        free(label);
    }
}

void label_define(struct label *label, size_t *count, FILE *out)
{
    if (label && label->number == 0) {
        label->number = ++*count;
        fputs(",\n", out);
        json_write_text(out, label->text);
    }
}

size_t label_number(const struct label *label)
{
    return label ? label->number : 0;
}
