#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collectord/symbol.h"
#include "collectord/text.h"
#include "tests/unit/collectord/support.h"

#define BAD "\xef\xbf\xbd"

static void assert_and_free(char *actual, const char *expected)
{
    if (expected)
        assert_string_equal(actual ? actual : "(none)", expected);
    else
        assert_null(actual);
    free(actual);
}

static void only_what_is_not_utf8_is_replaced(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"a\xc3\xa9\xe2\x82\xac\xf0\x9f\x9a\x80", "a\xc3\xa9\xe2\x82\xac\xf0\x9f\x9a\x80"},
        {"\xc0\xaf", BAD BAD},                 /* overlong */
        {"\xed\xa0\x80", BAD BAD BAD},         /* a surrogate */
        {"\xf4\x90\x80\x80", BAD BAD BAD BAD}, /* past U+10FFFF */
        {"\xe2\x82z\xe2\x82", BAD BAD "z" BAD BAD},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_and_free(text_clean((const uint8_t *)cases[i][0], strlen(cases[i][0])), cases[i][1]);
}

static void api_names_lose_their_suffixes(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"cudaLaunchKernel_ptsz_v7000", "cudaLaunchKernel"},
        {"cudaGetDeviceProperties_v2_v12000", "cudaGetDeviceProperties"},
        {"cuMemcpyHtoD_v2_ptds", "cuMemcpyHtoD"},
        {"cuMemsetD8", "cuMemsetD8"},
        {"a_v", "a_v"},
        {"a_v2x", "a_v2x"},
        {"_v2", "_v2"},
        {"a_", "a_"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        size_t size = text_api_stem((const uint8_t *)cases[i][0], strlen(cases[i][0]));

        assert_and_free(strndup(cases[i][0], size), cases[i][1]);
    }
}

static void kernels_get_a_full_and_a_short_name(UNUSED void **state)
{
    static const char *const cases[][3] = {
        {"_Z5emptyv", "empty()", "empty"},
        {"_ZL4fillPf", "fill(float*)", "fill"},
        {"_ZN2at12_GLOBAL__N_13addINS_2OpIfEEEEvT_",
         "void at::(anonymous namespace)::add<at::Op<float> >(at::Op<float>)", "add"},
        {"_Z3tagB5cxx11v", "tag[abi:cxx11]()", "tag"},
        {"triton_poi_fused_0", NULL, NULL},
        {"_Z", NULL, NULL},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_and_free(symbol_demangle(cases[i][0]), cases[i][1]);
        assert_and_free(symbol_short_name(cases[i][0]), cases[i][2]);
    }
}

/* f(P<int>, P<P<int>, P<int>>, ...): each parameter holds the one before it twice. */
static char *demangle_doubling(size_t parameters)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    char name[512] = "_Z1f1PIiE";

    for (size_t i = 0, size = strlen(name); i < parameters; i++)
        size += snprintf(name + size, sizeof(name) - size, "S_IS%c_S%c_E", digits[i], digits[i]);
    return symbol_demangle(name);
}

static void a_name_that_expands_without_bound_is_given_up(UNUSED void **state)
{
    assert_and_free(demangle_doubling(1), "f(P<int>, P<P<int>, P<int> >)");
    assert_and_free(demangle_doubling(35), NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_is_not_utf8_is_replaced),
        cmocka_unit_test(api_names_lose_their_suffixes),
        cmocka_unit_test(kernels_get_a_full_and_a_short_name),
        cmocka_unit_test(a_name_that_expands_without_bound_is_given_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
