/* Plays an agent against a writer of a given speed, on a made-up clock. */
#include "collectord/pace.h"
#include "tests/unit/collectord/support.h"

#define START_NS (1000 * NS_PER_S)
#define BATCHES_PER_S 100
#define NEVER (-1)

/* Returns the agent's backlog, in records, when shedding first pays off. */
static int64_t backlog_at_first_shed(int64_t made_per_s, int64_t taken_per_s, int64_t outage_ns,
                                     bool patient)
{
    int64_t records = made_per_s / BATCHES_PER_S;
    int64_t now_ns = START_NS + outage_ns;
    struct pace pace = {0};

    for (int64_t i = 0; i < INT64_C(120) * BATCHES_PER_S; i++) {
        int64_t sealed_ns = START_NS + i * NS_PER_S / BATCHES_PER_S;

        now_ns = (now_ns > sealed_ns ? now_ns : sealed_ns) + records * NS_PER_S / taken_per_s;
        if (pace_is_too_fast(&pace, sealed_ns, now_ns, records, patient))
            return (now_ns - sealed_ns) / NS_PER_MS * made_per_s / 1000;
    }
    return NEVER;
}

static void a_fast_process_is_shed_before_its_agent_overflows(UNUSED void **state)
{
    assert_in_range(backlog_at_first_shed(2000000, 1400000, 0, false), 1500000, 1700000);
    assert_in_range(backlog_at_first_shed(2000000, 1400000, 0, true), 2500000, 2700000);
}

static void a_long_delay_sheds_unless_patient(UNUSED void **state)
{
    assert_in_range(backlog_at_first_shed(20000, 10000, 0, false), 200000, 210000);
    assert_int_equal(backlog_at_first_shed(20000, 12000, 0, true), NEVER);
}

static void a_quiet_process_is_never_shed(UNUSED void **state)
{
    assert_int_equal(backlog_at_first_shed(9000, 100, 0, false), NEVER);
}

static void a_backlog_that_is_shrinking_is_not_shed(UNUSED void **state)
{
    assert_int_equal(backlog_at_first_shed(1000000, 1400000, 60 * NS_PER_S, false), NEVER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fast_process_is_shed_before_its_agent_overflows),
        cmocka_unit_test(a_long_delay_sheds_unless_patient),
        cmocka_unit_test(a_quiet_process_is_never_shed),
        cmocka_unit_test(a_backlog_that_is_shrinking_is_not_shed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
