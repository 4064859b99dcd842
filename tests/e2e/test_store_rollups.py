"""kernel_stats and gpu_usage against the detail rows."""

import random
from collections import defaultdict

import pytest

from harness import wire
from harness.store import SECOND, recent
from harness.wire import Agent, kernels, spans

pytestmark = pytest.mark.sanitized

START = recent()
WORK_VIEWS = ("kernels", "memcpys", "memsets", "graph_launches")
DIRECTIONS = ("H2D", "D2H", "D2D", "P2P", "H2H")
TABLES = {
    "texts": [b"_Z3onev", b"two", b"three"],
    "devices": [{"ordinal": n, "uuid": bytes([n]) * 16} for n in range(2)],
    "origins": {"rows": 4, "device": [1, 1, 2, 0], "stream": [1, 2, 1, 1]},
    "shapes": {"rows": 4, "name": [1, 1, 2, 3], "grid_x": [1, 2, 1, 1]},
}


def random_work(rng, count):
    """Around a minute's end. Times on a coarse grid make intervals touch, and meet boundaries."""
    grain = rng.choice([1, SECOND // 50])
    starts = [START + rng.randrange(52 * SECOND, 68 * SECOND, grain) for _ in range(count)]
    longest = rng.choices([1, SECOND // 100, SECOND // 10, 3 * SECOND], [1, 8, 4, 0.2], k=count)
    durations = [rng.randrange(0, limit, grain) for limit in longest]
    starts[0] = rng.choice([starts[0], 0])
    return {"spans": spans(starts, durations), "origin": rng.choices(range(4), k=count)}


def random_batch(rng):
    return TABLES | {
        "kernels": {"work": random_work(rng, 40), "shape": rng.choices(range(4), k=40)},
        "memcpys": {
            "work": random_work(rng, 8),
            "kind": rng.choices(range(7), k=8),
            "bytes": rng.choices(range(2**40), k=8),
        },
        "memsets": {"work": random_work(rng, 3)},
        "graph_launches": random_work(rng, 2),
    }


def usage_of_detail(collector):
    usage = defaultdict(lambda: [0] * 7)
    work = " UNION ALL ".join(
        f"SELECT start_ns, end_ns, process_id, gpu FROM {v}" for v in WORK_VIEWS
    )
    reach = defaultdict(int)
    for start, end, *owner in collector.rows(work + " ORDER BY 1"):
        usage[(start - start % SECOND, *owner)][0] += 0
        at = max(start, reach[tuple(owner)])
        while at < end:
            second = at - at % SECOND
            reach[tuple(owner)] = min(end, second + SECOND)
            usage[(second, *owner)][0] += reach[tuple(owner)] - at
            at = reach[tuple(owner)]
    key = f"start_ns - start_ns % {SECOND}, process_id, gpu"
    for row in collector.rows(f"SELECT {key} FROM kernels"):
        usage[row][1] += 1
    for *row, kind, size in collector.rows(f"SELECT {key}, kind, bytes FROM memcpys"):
        if kind in DIRECTIONS:
            usage[tuple(row)][2 + DIRECTIONS.index(kind)] += size
    return dict(usage)


@pytest.mark.parametrize("seed", range(6))
def test_rollups_equal_the_detail_whatever_the_order(collector, seed):
    """Restarts empty collectord's memory, so that later records find their seconds on disk."""
    rng = random.Random(seed)
    agents = [Agent(collector.socket) for _ in range(2)]
    for _ in range(4):
        for _ in range(8):
            rng.choice(agents).send(**random_batch(rng))
            if rng.random() < 0.4:
                wire.sync(collector.socket)
        collector.stop()
        collector.start()
        for agent in agents:
            agent.close()
        agents = [Agent(collector.socket, agent.token) for agent in agents]
    for agent in agents:
        agent.finish(**random_batch(rng))

    assert collector.value("SELECT count(*) FROM kernels") > 1300
    usage = collector.rows("SELECT * FROM gpu_usage")
    assert {row[:3]: list(row[3:]) for row in usage} == usage_of_detail(collector)
    assert collector.rows("SELECT * FROM kernel_stats ORDER BY 1, 2, 3, 4") == collector.rows(
        f"SELECT start_ns - start_ns % {60 * SECOND}, process_id, gpu, name, count(*),"
        " sum(duration_ns), min(duration_ns), max(duration_ns), short_name, mangled_name"
        " FROM kernels GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4"
    )


def timed(starts, durations):
    return kernels([]) | {"kernels": {"work": {"spans": spans(starts, durations)}}}


def test_a_long_kernel_is_split_among_seconds_and_counted_in_its_first(collector):
    Agent(collector.socket).finish(**timed([START + SECOND - 5, START], [SECOND + 12, 3]))

    assert collector.rows("SELECT second_ns - ?, busy_ns, kernels FROM gpu_usage", START) == [
        (0, 8, 2),
        (SECOND, SECOND, 0),
        (2 * SECOND, 7, 0),
    ]
    assert collector.rows(
        "SELECT category, oldest_ns - ?1, newest_ns - ?1, max_duration_ns FROM coverage", START
    ) == [
        ("kernel", 0, 2 * SECOND + 7, SECOND + 12),
        ("kernel_stats", 0, 60 * SECOND, 60 * SECOND),
        ("gpu_usage", 0, 3 * SECOND, SECOND),
    ]


def test_a_kernel_of_many_years_is_bounded_and_said_to_be(collector):
    Agent(collector.socket).finish(**timed([START] * 3, [2**61] * 3))

    assert collector.value("SELECT count(*) FROM gpu_usage") == 36 * 3600 + 1
    assert collector.value("SELECT total_ns FROM kernel_stats") == 2**62 - 1
    assert "36 hours" in collector.value("SELECT message FROM diagnostics")


@pytest.mark.parametrize(
    ("view", "column"),
    [("kernel_stats", "minute_ns"), ("gpu_usage", "second_ns"), ("gpu_samples", "time_ns")],
)
def test_a_time_searches_the_key(collector, view, column):
    plan = collector.rows(f"EXPLAIN QUERY PLAN SELECT * FROM {view} WHERE {column} = 0")
    assert f"PRIMARY KEY ({column}=?)" in plan[0][-1]
