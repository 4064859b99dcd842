/*
 * The texts of the timeline, each held once. A label lives only while it is used, because a long
 * trace has millions of NVTX names of which the page keeps few.
 */
#pragma once

#include "cli/text.h"

struct label;

/* Start from a zeroed struct. It is zeroed again when every label has been dropped. */
struct labels {
    void *tree;
    size_t size; /* of all their texts */
};

/* A text with no bytes gives the NULL label. Returns 0 or -ENOMEM. */
int label_take(struct labels *labels, struct text text, struct label **label);

void label_drop(struct labels *labels, struct label *label);

/* If it has no number yet, gives it ++*count and writes a comma and its text as JSON. */
void label_define(struct label *label, size_t *count, FILE *out);

/* 0 for the NULL label. */
size_t label_number(const struct label *label);
