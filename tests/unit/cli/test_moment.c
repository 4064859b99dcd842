#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "cli/moment.h"
#include "common/util.h"

#include <cmocka.h>

#define NOW (INT64_C(1772375400) * NS_PER_S) /* 2026-03-01T14:30:00Z */
#define HOUR (3600 * NS_PER_S)

static void reads_what_people_type(UNUSED void **state)
{
    static const struct {
        const char *text;
        int64_t ns;
    } cases[] = {
        {"now", NOW},
        {"10m", NOW - HOUR / 6},
        {"-2h", NOW - 2 * HOUR},
        {"1.5 H ago", NOW - 3 * HOUR / 2},
        {"1200s", NOW - HOUR / 3},
        {"30000d", 1},
        {"2026-03-01T14:30:00Z", NOW},
        {"2026-03-01T14:30Z", NOW},
        {"20260301T143000Z", NOW},
        {"2026-03-01 14:30:00 UTC", NOW},
        {"2026-03-01T20:00:00.25+05:30", NOW + NS_PER_S / 4},
        {"2026-03-01 06:30:00,000000001 -0800", NOW + 1},
        {"2026-03-01 15:30", NOW},
        {"2026-03-01", NOW - 31 * HOUR / 2},
        {"2026-07-01T16:30", NOW + HOUR * 24 * 122},
        {"1772375400", NOW},
        {"@1772375400.5", NOW + NS_PER_S / 2},
        {"1772375400001", NOW + NS_PER_MS},
        {"1772375400000001", NOW + NS_PER_US},
        {"1772375400000000001", NOW + 1},
    };

    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        int64_t ns = 0;

        if (!moment_parse(cases[i].text, NOW, &ns) || ns != cases[i].ns)
            fail_msg("'%s' gave %lld", cases[i].text, (long long)ns);
    }
}

static void refuses_the_rest(UNUSED void **state)
{
    static const char *const texts[] = {
        "",
        "600",
        "ago",
        "10 parsecs",
        "2026-02-30",
        "2026-13-01",
        "9999-01-01",
        "26-03-01",
        "2026-03-01T25:00",
        "2026-03-01T14:30x",
        "-1772375400",
        "1772375400x",
        "99999999999999999999",
    };
    int64_t ns;

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        if (moment_parse(texts[i], NOW, &ns))
            fail_msg("'%s' gave %lld", texts[i], (long long)ns);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_what_people_type),
        cmocka_unit_test(refuses_the_rest),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
