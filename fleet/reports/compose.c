#include "fleet/reports/compose.h"

#include <sqlite3.h>

#include "fleet/query_views.h"

static const struct part {
    const char *name, *text;
} known_parts[] = {
#include "fleet/reports/parts.inc"
};

static const char *part_text(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(known_parts); i++)
        if (strcmp(name, known_parts[i].name) == 0)
            return known_parts[i].text;
    return NULL;
}

/* Steps over `name` if the text starts with it. */
static bool take(const char **text, const char *name)
{
    bool found = strncmp(*text, name, strlen(name)) == 0;

    *text += found ? strlen(name) : 0;
    return found;
}

/* Returns the text up to `end`, and steps over that and any space after a semicolon. */
static struct text take_until(const char **text, char end)
{
    struct text taken = {*text, strchrnul(*text, end) - *text};

    *text += taken.size + (taken.bytes[taken.size] != '\0');
    *text += end == ';' ? strspn(*text, " ") : 0;
    return taken;
}

static void write_median(sqlite3_str *sql, const char **text)
{
    struct text value = take_until(text, ';');
    struct text count = take_until(text, ';');
    struct text columns = take_until(text, ')');

    sqlite3_str_appendf(sql,
                        "nth_value(%.*s, CAST(ceil(%.*s / 2e0) AS BIGINT)) OVER (\n"
                        "               PARTITION BY %.*s ORDER BY %.*s\n"
                        "               ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)",
                        (int)value.size, value.bytes, (int)count.size, count.bytes,
                        (int)columns.size, columns.bytes, (int)value.size, value.bytes);
}

/* Writes the parameter or the one character at `text`, and returns what follows it. */
static const char *write_next(sqlite3_str *sql, const char *text, const struct options *options)
{
    if (take(&text, ":since"))
        sqlite3_str_appendf(sql, "%lld", (long long)options->since_ns);
    else if (take(&text, ":until"))
        sqlite3_str_appendf(sql, "%lld", (long long)(options->until_ns ?: INT64_MAX));
    else if (take(&text, ":first_date"))
        sqlite3_str_appendf(sql, "DATE %Q", dates_of_window(options).first);
    else if (take(&text, ":last_date"))
        sqlite3_str_appendf(sql, "DATE %Q", dates_of_window(options).last);
    else if (take(&text, ":chosen_job"))
        sqlite3_str_appendf(sql, options->job ? "job = %Q" : "TRUE", options->job);
    else if (take(&text, ":limit"))
        sqlite3_str_appendf(sql, options->limit < 0 ? "ALL" : "%lld", (long long)options->limit);
    else if (take(&text, ":median("))
        write_median(sql, &text);
    else
        sqlite3_str_appendchar(sql, 1, *text++);
    return text;
}

char *fleet_compose(const char *const parts[PARTS_MAX], const struct options *options)
{
    sqlite3_str *sql = sqlite3_str_new(NULL);

    for (size_t i = 0; i < PARTS_MAX && parts[i]; i++) {
        const char *text = part_text(parts[i]);
        bool is_last = i + 1 == PARTS_MAX || !parts[i + 1];

        if (!text) {
            sqlite3_str_reset(sql);
            break;
        }
        if (i > 0 || !is_last)
            sqlite3_str_appendall(sql, i == 0 ? "WITH\n" : is_last ? "\n" : ",\n");
        while (text[0] && text[1]) /* all but the closing newline */
            text = write_next(sql, text, options);
    }
    return sqlite3_str_finish(sql);
}
