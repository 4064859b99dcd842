#include "collectord/symbol.h"

#include <setjmp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares its own */
#include <libiberty/demangle.h>

struct output {
    jmp_buf overflow;
    size_t size;
    char text[DEMANGLED_MAX_SIZE];
};

/* A short name can expand exponentially. The demangler holds no heap here, so we may jump out. */
static void append(const char *piece, size_t size, void *context)
{
    struct output *output = context;

    if (size > sizeof(output->text) - output->size)
        longjmp(output->overflow, 1);
    memcpy(output->text + output->size, piece, size);
    output->size += size;
}

static bool can_demangle(const char *mangled)
{
    return strncmp(mangled, "_Z", 2) == 0 && strlen(mangled) <= MANGLED_MAX_SIZE;
}

char *symbol_demangle(const char *mangled)
{
    struct output output;

    output.size = 0;
    if (!can_demangle(mangled))
        return NULL;
    if (setjmp(output.overflow) != 0)
        return NULL;
    if (!cplus_demangle_v3_callback(mangled, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
                                    append, &output))
        return NULL;
    return strndup(output.text, output.size);
}

/* The part of a name that leads to the function's own identifier, or NULL. */
static const struct demangle_component *inner_part(const struct demangle_component *part)
{
    switch (part->type) {
    case DEMANGLE_COMPONENT_QUAL_NAME:
    case DEMANGLE_COMPONENT_LOCAL_NAME:
        return part->u.s_binary.right;
    case DEMANGLE_COMPONENT_TYPED_NAME:
    case DEMANGLE_COMPONENT_TEMPLATE:
    case DEMANGLE_COMPONENT_TAGGED_NAME:
        return part->u.s_binary.left;
    default:
        return NULL;
    }
}

char *symbol_short_name(const char *mangled)
{
    void *memory = NULL;

    if (!can_demangle(mangled))
        return NULL;

    const struct demangle_component *part =
        cplus_demangle_v3_components(mangled, DMGL_NO_RECURSE_LIMIT, &memory);
    while (part && part->type != DEMANGLE_COMPONENT_NAME)
        part = inner_part(part);

    char *name = part ? strndup(part->u.s_name.s, part->u.s_name.len) : NULL;
    free(memory);
    return name;
}
