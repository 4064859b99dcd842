"""Many processes at full speed, from the load generator."""

import subprocess

import pytest

from harness.build import BUILD

PROCESSES = 8


@pytest.fixture
def collector(idle_collector):
    """With no cap it sheds only past more records than these tests send, however slow it is."""
    return idle_collector.start("--max-size", "none")


def play(collector, kernels, *mode):
    command = [BUILD / "tests/load/load", collector.socket, str(PROCESSES), str(kernels), *mode]
    subprocess.run(command, check=True, timeout=300)


def assert_each_arrived_once(collector, view, count):
    """Ids 1 to count: a lost one made up for by a doubled one would change the sums."""
    sums = (count, count * (count + 1) // 2, count * (count + 1) * (2 * count + 1) // 6)
    totals = ", ".join(
        f"count(*) FILTER (WHERE process_id = {process})" for process in range(1, PROCESSES + 1)
    )
    (row,) = collector.rows(
        f"SELECT {totals}, sum(correlation_id), sum(correlation_id * correlation_id) FROM {view}"
    )
    assert row == (count,) * PROCESSES + (PROCESSES * sums[1], PROCESSES * sums[2])


def test_five_million_kernels_from_eight_processes(collector):
    each = 5_000_000 // PROCESSES
    play(collector, each)
    collector.stop()

    assert_each_arrived_once(collector, "kernels", each)
    assert_each_arrived_once(collector, "api_calls", each)
    counts = collector.rows("SELECT produced, stored, lost, evicted FROM record_counts")
    assert counts == [(each, each, 0, 0)] * (2 * PROCESSES)
    assert collector.column("SELECT state FROM processes") == ["exited"] * PROCESSES
    assert collector.rows("SELECT * FROM losses") == []
    assert collector.db.stat().st_size / 5_000_000 <= 80


@pytest.mark.sanitized
def test_graph_kernels_keep_their_nodes_and_shapes_under_back_pressure(collector):
    play(collector, 60_000, "graph")

    assert collector.rows(
        "SELECT count(*), sum(graph_node_id = (1 << 32) + grid_x - 1),"
        " sum(name = 'void load::elementwise<' || (grid_x - 1) || ', float>(float*, int)')"
        " FROM kernels"
    ) == [(PROCESSES * 60_000,) * 3]
