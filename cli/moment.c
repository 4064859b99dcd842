#include "cli/moment.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "common/units.h"
#include "common/util.h"

#define DIGITS "0123456789"
#define MOMENT_MAX_SIZE 64

/* September 2001. A smaller number is more likely a mistake than a time. */
#define EPOCH_MIN_S INT64_C(1000000000)
#define EPOCH_MAX_S (INT64_MAX / NS_PER_S - 1)

/* Reads ".25" or ",25" as that part of `unit`, and returns what follows. */
static const char *read_fraction(const char *text, int64_t unit, int64_t *part)
{
    *part = 0;
    if ((*text != '.' && *text != ',') || !isdigit((unsigned char)text[1]))
        return text;
    while (isdigit((unsigned char)*++text))
        *part += (*text - '0') * (unit /= 10);
    return text;
}

static bool parse_epoch(const char *text, int64_t *ns)
{
    char *end;
    int64_t count = strtoll(text, &end, 10);
    int64_t part;

    for (int64_t unit = NS_PER_S; isdigit((unsigned char)*text) && unit > 0; unit /= 1000) {
        int64_t seconds = count / (NS_PER_S / unit);

        if (seconds >= EPOCH_MIN_S && seconds <= EPOCH_MAX_S) {
            bool whole = *read_fraction(end, unit, &part) == '\0';

            *ns = count * unit + part;
            return whole;
        }
    }
    return false;
}

static bool parse_ago(const char *text, int64_t now_ns, int64_t *ns)
{
    char span[MOMENT_MAX_SIZE];
    int64_t span_ns;

    snprintf(span, sizeof(span), "%s", text + (*text == '-'));

    char *ago = strcasestr(span, " ago");
    if (ago && strlen(ago) == strlen(" ago"))
        *ago = '\0';
    if (span[strspn(span, DIGITS ". ")] == '\0' || !duration_parse(span, &span_ns))
        return false;
    *ns = span_ns < now_ns ? now_ns - span_ns : 1;
    return true;
}

/* Returns what follows the date and time, or NULL. */
static const char *read_calendar(const char *text, struct tm *fields)
{
    static const char *const forms[] = {
        "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%d",
        "%Y%m%dT%H%M%S",     "%Y%m%d",
    };
    const char *rest = NULL;

    if (strspn(text, DIGITS) != strlen("YYYY") && strspn(text, DIGITS) != strlen("YYYYMMDD"))
        return NULL;
    for (size_t i = 0; !rest && i < ARRAY_SIZE(forms); i++) {
        *fields = (struct tm){.tm_isdst = -1};
        rest = strptime(text, forms[i], fields);
    }
    return rest;
}

static bool is_a_day(struct tm fields)
{
    int day = fields.tm_mday;

    fields.tm_sec = 0;
    timegm(&fields);
    return fields.tm_mday == day;
}

static bool parse_iso(const char *text, int64_t *ns)
{
    struct tm fields, zone = {0};
    int64_t part;
    const char *rest = read_calendar(text, &fields);

    if (!rest || !is_a_day(fields))
        return false;
    rest = read_fraction(rest, NS_PER_S, &part);

    bool local = *rest == '\0';
    if (!local && strcasecmp(rest + strspn(rest, " "), "UTC") != 0 &&
        (!(rest = strptime(rest, "%z", &zone)) || *rest))
        return false;

    int64_t seconds = local ? mktime(&fields) : timegm(&fields) - zone.tm_gmtoff;
    if (seconds > EPOCH_MAX_S)
        return false;
    *ns = seconds > 0 ? seconds * NS_PER_S + part : 1;
    return true;
}

bool moment_parse(const char *text, int64_t now_ns, int64_t *ns)
{
    if (strlen(text) >= MOMENT_MAX_SIZE)
        return false;
    if (strcasecmp(text, "now") == 0) {
        *ns = now_ns;
        return true;
    }
    return parse_epoch(text + (*text == '@'), ns) || parse_iso(text, ns) ||
           parse_ago(text, now_ns, ns);
}

void moment_format(char text[NUMBER_TEXT_SIZE], int64_t ns)
{
    time_t seconds = ns / NS_PER_S;
    struct tm local = {0};

    localtime_r(&seconds, &local);

    size_t length = strftime(text, NUMBER_TEXT_SIZE, "%Y-%m-%dT%H:%M:%S", &local);
    snprintf(text + length, NUMBER_TEXT_SIZE - length, ".%03d", (int)(ns % NS_PER_S / NS_PER_MS));
}
