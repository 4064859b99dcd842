#include "common/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/util.h"

#define NS_PER_MINUTE (60 * NS_PER_S)
#define NS_PER_HOUR (60 * NS_PER_MINUTE)
#define NS_PER_DAY (24 * NS_PER_HOUR)

/* Short enough that adding it to a clock cannot overflow. */
#define DURATION_MAX_NS (36500 * NS_PER_DAY)

#define GIB (KIB * MIB)
#define TIB (KIB * GIB)
#define BYTES_MAX (INT64_C(1) << 60)

struct unit {
    const char *name; /* NULL ends a list */
    int64_t size;
};

static const struct unit time_units[] = {
    {"ns", 1},
    {"us", NS_PER_US},
    {"ms", NS_PER_MS},
    {"s", NS_PER_S},
    {"min", NS_PER_MINUTE},
    {"h", NS_PER_HOUR},
    {"d", NS_PER_DAY},
    {NULL, 0},
};

static const struct unit time_aliases[] = {
    {"", NS_PER_S},
    {"sec", NS_PER_S},
    {"m", NS_PER_MINUTE},
    {NULL, 0},
};

static const struct unit size_units[] = {
    {"B", 1}, {"KiB", KIB}, {"MiB", MIB}, {"GiB", GIB}, {"TiB", TIB}, {NULL, 0},
};

static const struct unit size_aliases[] = {
    {"", 1},    {"K", KIB},  {"KB", KIB}, {"Ki", KIB}, {"M", MIB},  {"MB", MIB}, {"Mi", MIB},
    {"G", GIB}, {"GB", GIB}, {"Gi", GIB}, {"T", TIB},  {"TB", TIB}, {"Ti", TIB}, {NULL, 0},
};

static void format_in(char text[NUMBER_TEXT_SIZE], int64_t value, const struct unit *unit)
{
    double magnitude = fabs((double)value);

    /* What would round up to a whole next unit is given in that unit. */
    while (unit[1].name && magnitude >= unit[1].size - unit->size / 2.0)
        unit++;
    if (unit->size == 1) {
        snprintf(text, NUMBER_TEXT_SIZE, "%" PRId64 " %s", value, unit->name);
        return;
    }
    magnitude /= unit->size;

    int decimals = (magnitude < 99.95) + (magnitude < 9.995);
    snprintf(text, NUMBER_TEXT_SIZE, "%.*f %s", decimals, (double)value / unit->size, unit->name);
}

void duration_format(char text[NUMBER_TEXT_SIZE], int64_t ns)
{
    format_in(text, ns, time_units);
}

void bytes_format(char text[NUMBER_TEXT_SIZE], int64_t bytes)
{
    format_in(text, bytes, size_units);
}

/* 0 if the list has no such unit. */
static int64_t unit_size(const struct unit *unit, const char *name)
{
    while (unit->name && strcasecmp(unit->name, name) != 0)
        unit++;
    return unit->size;
}

static bool parse_in(const char *text, const struct unit *units, const struct unit *aliases,
                     int64_t max, int64_t *value)
{
    char *end;
    double count = strtod(text, &end);

    if (end == text || end != text + strspn(text, "0123456789."))
        return false;
    end += strspn(end, " ");

    int64_t size = unit_size(units, end);
    if (size == 0)
        size = unit_size(aliases, end);
    if (size == 0 || count * size > max)
        return false;
    *value = llround(count * size);
    return true;
}

bool duration_parse(const char *text, int64_t *ns)
{
    return parse_in(text, time_units, time_aliases, DURATION_MAX_NS, ns);
}

bool bytes_parse(const char *text, int64_t *bytes)
{
    return parse_in(text, size_units, size_aliases, BYTES_MAX, bytes);
}
