"""Too long for CI, so it runs only when named: pytest -rP tests/load/long_run.py"""

from harness.store import (
    CAP,
    KERNELS_IN_A_CAP,
    SMALLEST,
    assert_conserved,
    assert_intact,
    assert_rollups_count,
    peak_memory,
    play,
    watching_size,
)

# What busy time may keep, and the allocator's waste.
MEMORY_GROWTH = (32 + 24) << 20


def test_ten_times_the_cap_in_kernels_alone(idle_collector):
    collector = idle_collector.start(*SMALLEST)
    with watching_size(collector) as size:
        play(collector, 8, KERNELS_IN_A_CAP // 8, "graph")
        early_memory = peak_memory(collector)
        play(collector, 8, 9 * KERNELS_IN_A_CAP // 8, "graph")
    memory = peak_memory(collector)
    print(f"MiB: files {size.peak >> 20}, memory {early_memory >> 20} and then {memory >> 20}")

    assert size.peak <= 1.1 * CAP
    assert memory <= early_memory + MEMORY_GROWTH
    assert collector.rows("SELECT * FROM losses") == []
    assert_conserved(collector, kernel="kernels")
    assert_rollups_count(collector, 10 * KERNELS_IN_A_CAP)
    assert_intact(collector)
