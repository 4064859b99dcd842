#include <stdlib.h>

#include "collectord/sort.h"
#include "common/hash.h"
#include "common/util.h"
#include "tests/unit/collectord/support.h"

#define ITEMS_MAX 300

static int compare(const void *one, const void *other)
{
    const struct timed *a = one;
    const struct timed *b = other;

    return (int)(a->start_ns != b->start_ns ? a->start_ns - b->start_ns : a->value - b->value);
}

/* From in order, through nearly so, to shuffled, and with many ties. */
static void it_agrees_with_qsort_and_keeps_ties_in_order(UNUSED void **state)
{
    struct timed items[2 * ITEMS_MAX];
    struct timed expected[ITEMS_MAX];

    for (size_t count = 1; count <= ITEMS_MAX; count++) {
        for (uint64_t scatter = 1; scatter <= 1024; scatter *= 4) {
            for (size_t i = 0; i < count; i++)
                items[i] = expected[i] = (struct timed){i / 2 + hash_mix(count, i) % scatter, i};
            qsort(expected, count, sizeof(*expected), compare);
            assert_memory_equal(sort_by_time(items, count), expected, count * sizeof(*expected));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_qsort_and_keeps_ties_in_order),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
