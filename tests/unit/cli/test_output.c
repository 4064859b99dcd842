#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "cli/table.h"
#include "cli/text.h"
#include "common/units.h"

#define TEXT(literal) ((struct text){(literal), sizeof(literal) - 1})

static char captured[64 * KIB];

static FILE *capture(void)
{
    FILE *out = fmemopen(captured, sizeof(captured), "w");

    assert_non_null(out);
    captured[0] = '\0';
    return out;
}

static const char *captured_by(FILE *out)
{
    assert_int_equal(fclose(out), 0);
    return captured;
}

static const char *shown(struct text text, size_t max_width)
{
    FILE *out = capture();

    text_show(out, text, max_width);
    return captured_by(out);
}

static const char *written(void (*write)(FILE *, struct text), struct text text)
{
    FILE *out = capture();

    write(out, text);
    return captured_by(out);
}

static void controls_and_invalid_bytes_are_shown_as_escapes(UNUSED void **state)
{
    assert_string_equal(shown(TEXT("a\033[2J\n\0\t\r"), WIDTH_UNLIMITED),
                        "a\\x1b[2J\\n\\x00\\t\\r");
    assert_string_equal(shown(TEXT("\xc2\x9b\xe2\x80\xa8"), WIDTH_UNLIMITED), "\\u009b\\u2028");
    assert_string_equal(shown(TEXT("\xc0\xaf"), WIDTH_UNLIMITED), "\\xc0\\xaf");
    assert_string_equal(shown(TEXT("\xed\xa0\x80"), WIDTH_UNLIMITED), "\\xed\\xa0\\x80");
    assert_string_equal(shown(TEXT("é\xe2\x82"), WIDTH_UNLIMITED), "é\\xe2\\x82");
}

static void text_is_cut_between_characters(UNUSED void **state)
{
    assert_int_equal(text_width(TEXT("核函数")), 6);
    assert_string_equal(shown(TEXT("核函数"), 6), "核函数");
    assert_string_equal(shown(TEXT("核函数x"), 6), "核...");
    assert_string_equal(shown(TEXT("kernel"), 2), "..");
}

static void any_bytes_fit_their_width_and_hold_no_control(UNUSED void **state)
{
    unsigned seed = 1;

    for (int round = 0; round < 5000; round++) {
        char bytes[12];
        size_t max_width = rand_r(&seed) % 40;

        for (size_t i = 0; i < sizeof(bytes); i++)
            bytes[i] = (char)rand_r(&seed);

        const char *line = shown((struct text){bytes, sizeof(bytes)}, max_width);
        assert_in_range(text_width(text_of(line)), 0, max_width);
        for (; *line; line++)
            assert_true((unsigned char)*line >= ' ');
    }
}

static void csv_fields_stay_text(UNUSED void **state)
{
    assert_string_equal(written(text_write_csv, TEXT("plain")), "plain");
    assert_string_equal(written(text_write_csv, TEXT("")), "\"\"");
    assert_string_equal(written(text_write_csv, TEXT("a,\"b\"\n")), "\"a,\"\"b\"\"\n\"");
    assert_string_equal(written(text_write_csv, TEXT("=1+1")), "'=1+1");
    assert_string_equal(written(text_write_csv, TEXT("@f(a,b)")), "\"'@f(a,b)\"");
    assert_string_equal(written(text_write_csv, TEXT("\033c")), "\\x1bc");
}

static void json_strings_are_valid(UNUSED void **state)
{
    assert_string_equal(written(text_write_json, TEXT("\"\\\n\0é\xff")),
                        "\"\\\"\\\\\\u000a\\u0000é\\ufffd\"");
}

static const char *tabulated(size_t width, const char *name, const char *number)
{
    const struct text headings[] = {TEXT("name"), TEXT("n")};
    FILE *out = capture();
    struct table *table = table_new(out, width, headings, ARRAY_SIZE(headings));

    assert_int_equal(table_add(table, (struct field[]){{TEXT("a"), false}, {TEXT("1"), true}}), 0);
    assert_int_equal(
        table_add(table, (struct field[]){{text_of(name), false}, {text_of(number), true}}), 0);
    table_flush(table);
    table_free(table);
    return captured_by(out);
}

static void a_table_aligns_text_left_and_numbers_right(UNUSED void **state)
{
    assert_string_equal(tabulated(WIDTH_UNLIMITED, "longer", "100"), "name      n\n"
                                                                     "a         1\n"
                                                                     "longer  100\n");
}

static void a_narrow_table_cuts_text_and_not_numbers(UNUSED void **state)
{
    assert_string_equal(tabulated(24, "abcdefghijklmnopqrstuvwxyz", "12345"),
                        "name                   n\n"
                        "a                      1\n"
                        "abcdefghijklmn...  12345\n");
}

static void a_table_that_cannot_fit_becomes_blocks(UNUSED void **state)
{
    assert_string_equal(tabulated(16, "abcdefghijklmnopqrstuvwxyz", "12345"), "name  a\n"
                                                                              "n     1\n"
                                                                              "\n"
                                                                              "name  abcdefg...\n"
                                                                              "n     12345\n");
}

static void a_number_wider_than_the_sample_stays_whole(UNUSED void **state)
{
    FILE *out = capture();
    struct table *table = table_new(out, 8, &TEXT("n"), 1);

    for (int i = 0; i < TABLE_SAMPLE_ROWS; i++)
        assert_int_equal(table_add(table, &(struct field){TEXT("1"), true}), 0);
    assert_int_equal(table_add(table, &(struct field){TEXT("1234567890"), true}), 0);
    table_free(table);
    assert_string_equal(captured_by(out) + 2 * TABLE_SAMPLE_ROWS, "1\n1234567890\n");
}

static const char *formatted(void (*format)(char *, int64_t), int64_t value)
{
    format(captured, value);
    return captured;
}

static void quantities_get_a_fitting_unit(UNUSED void **state)
{
    assert_string_equal(formatted(duration_format, 0), "0 ns");
    assert_string_equal(formatted(duration_format, 999), "999 ns");
    assert_string_equal(formatted(duration_format, 12345), "12.3 us");
    assert_string_equal(formatted(duration_format, 999999), "1.00 ms");
    assert_string_equal(formatted(duration_format, -90 * NS_PER_S), "-1.50 min");
    assert_string_equal(formatted(duration_format, INT64_MIN), "-106752 d");
    assert_string_equal(formatted(bytes_format, 1023), "1023 B");
    assert_string_equal(formatted(bytes_format, 1536 * MIB), "1.50 GiB");
}

static void durations_are_read_as_typed(UNUSED void **state)
{
    static const struct {
        const char *text;
        int64_t ns;
    } good[] = {{"0", 0}, {"2", 2 * NS_PER_S}, {"1.5 S", 1500 * NS_PER_MS}, {"2m", 120 * NS_PER_S}};
    static const char *const bad[] = {"", "s", "-1", "nan", "1e3", "0x10", "1.2.3", "99999999d"};
    int64_t ns;

    for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
        assert_true(duration_parse(good[i].text, &ns));
        assert_int_equal(ns, good[i].ns);
    }
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_false(duration_parse(bad[i], &ns));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(controls_and_invalid_bytes_are_shown_as_escapes),
        cmocka_unit_test(text_is_cut_between_characters),
        cmocka_unit_test(any_bytes_fit_their_width_and_hold_no_control),
        cmocka_unit_test(csv_fields_stay_text),
        cmocka_unit_test(json_strings_are_valid),
        cmocka_unit_test(a_table_aligns_text_left_and_numbers_right),
        cmocka_unit_test(a_narrow_table_cuts_text_and_not_numbers),
        cmocka_unit_test(a_table_that_cannot_fit_becomes_blocks),
        cmocka_unit_test(a_number_wider_than_the_sample_stays_whole),
        cmocka_unit_test(quantities_get_a_fitting_unit),
        cmocka_unit_test(durations_are_read_as_typed),
    };

    setlocale(LC_CTYPE, "C.UTF-8");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
