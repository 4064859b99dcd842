"""Each public view: what is sent, and the rows that it gives."""

import sqlite3

import pytest

from harness import wire
from harness.wire import T0, Agent, batch_pb, deltas, kernels, spans

pytestmark = pytest.mark.sanitized

CARD = "GPU-00010203-0405-0607-0809-0a0b0c0d0e0f"
SLICE = "MIG-ffffffff-ffff-ffff-ffff-ffffffffffff"
DEVICES = [
    {"ordinal": 4, "uuid": bytes(range(16)), "name": b"H100", "compute_major": 9},
    {"ordinal": 0, "uuid": b"\xff" * 16, "parent_uuid": bytes(range(16)), "memory_bytes": 2**33},
]
GPU0, GPU1, UNLISTED = 5, 1, 9
ORIGINS = {
    "rows": 2,
    "device": [GPU0, GPU1],
    "context": [2, 3],
    "stream": [7, 8],
    "graph_id": [0, 6],
    "thread_id": [77, 0],
}
WORK = {
    "spans": spans([T0 + 50, T0 + 10], [5, 6]),
    "origin": [0, 1],
    "correlation_id": deltas([2**32 + 1, 12]),
    "lead_ns": [30, 999],
    "graph_node": deltas([999, 4]),
}
# In order of time: a graph's node whose call was not recorded, then a plain launch.
IN_GRAPH = (1, 1, 3, 8, T0 + 10, T0 + 16, 6, 12, 6, 6 << 32 | 4, None, None)
LAUNCHED = (1, 0, 2, 7, T0 + 50, T0 + 55, 5, 2**32 + 1, None, None, T0 + 20, 77)
TWO_SPANS = spans([T0, T0 + 1], [0, 9])
FIRST, SECOND = (T0, T0, 0), (T0 + 1, T0 + 10, 9)

EVERY_KIND = {
    "texts": [b"_ZN2at5scaleIfEEvPT_i", b"plain", b"a.so+0x10", b"cuMemcpyHtoD_v2_ptds", b"loss"],
    "devices": DEVICES,
    "origins": ORIGINS,
    "shapes": {
        "rows": 2,
        "name": [1, 2],
        **{f"grid_{axis}": [size, 1] for size, axis in enumerate("xyz", 2)},
        **{f"block_{axis}": [size, 1] for size, axis in enumerate("xyz", 5)},
        "registers": [32, 1],
        "static_shared_bytes": [64, 1],
        "dynamic_shared_bytes": [128, 1],
    },
    "callers": {"rows": 2, "name": [4, 2], "api": [1, 0], "thread_id": [77, 78], "result": [0, 2]},
    "kernels": {"work": WORK, "shape": [0, 1]},
    "memcpys": {
        "work": WORK,
        "kind": [1, 4],
        "bytes": [100, 2**40],
        "src_memory": [2, 3],
        "dst_memory": [3, 99],
        "src_device": [0, GPU1],
        "dst_device": [GPU0, GPU0],
    },
    "memsets": {"work": WORK, "bytes": [8, 9], "value": [255, 0], "memory": [3, 5]},
    "graph_launches": WORK,
    "um_faults": {
        "spans": TWO_SPANS,
        "device": [0, UNLISTED],
        "address": [4096, 8192],
        "access": [2, 1],
        "fault_groups": [1, 3],
        "site": [3, 0],
    },
    "um_migrations": {
        "spans": TWO_SPANS,
        "kind": [1, 2],
        "src_device": [0, GPU1],
        "dst_device": [GPU0, 0],
        "address": [4096, 8192],
        "bytes": [64, 65],
        "cause": [3, 2],
    },
    "um_events": {
        "spans": TWO_SPANS,
        "kind": [1, 3],
        "device": [GPU0, GPU1],
        "peer_device": [0, GPU0],
        "address": [4096, 8192],
        "bytes": [64, 65],
        "cause": [0, 7],
    },
    "allocations": {
        "spans": spans([T0, T0 + 1]),
        "device": [GPU1, 0],
        "address": [4096, 8192],
        "bytes": [64, 65],
        "memory": [3, 2],
        "site": [3, 0],
    },
    "releases": {"rows": 1, "time_ns": [T0 + 7], "address": [4096]},
    "api_calls": {"spans": TWO_SPANS, "caller": [0, 1], "correlation_id": deltas([12, 13])},
    "nvtx_ranges": {
        "spans": TWO_SPANS,
        "id": deltas([1, 2]),
        "kind": [2, 0],
        "thread_id": [77, 78],
        "name": [5, 2],
        "domain": [0, 5],
    },
}
EXPECTED = {
    "kernels": [
        (*IN_GRAPH, "plain", "plain", "plain", *[1] * 9),
        (
            *(*LAUNCHED, "void at::scale<float>(float*, int)", "scale", "_ZN2at5scaleIfEEvPT_i"),
            *(2, 3, 4, 5, 6, 7, 32, 64, 128),
        ),
    ],
    "memcpys": [
        (*IN_GRAPH, "P2P", 2**40, "device", "unknown", 1, 0),
        (*LAUNCHED, "H2D", 100, "pinned", "device", None, 0),
    ],
    "memsets": [(*IN_GRAPH, 9, 0, "managed"), (*LAUNCHED, 8, 255, "device")],
    "graph_launches": [(*IN_GRAPH[:9], None, None, None), LAUNCHED],
    "um_faults": [
        (1, "cpu", None, *FIRST, 4096, "write", 1, "a.so+0x10"),
        (1, "gpu", None, *SECOND, 8192, "read", 3, None),
    ],
    "um_migrations": [
        (1, "H2D", None, 0, *FIRST, 4096, 64, "prefetch"),
        (1, "D2H", 1, None, *SECOND, 8192, 65, "coherence"),
    ],
    "um_events": [
        (1, "thrashing", 0, None, *FIRST, 4096, 64, None),
        (1, "remote_map", 1, 0, *SECOND, 8192, 65, "policy"),
    ],
    "allocations": [
        (1, 1, 4096, 64, "device", T0, T0 + 7, "a.so+0x10"),
        (1, None, 8192, 65, "pinned", T0 + 1, None, None),
    ],
    "api_calls": [
        (1, 77, *FIRST, "driver", "cuMemcpyHtoD", "cuMemcpyHtoD_v2_ptds", 12, 0),
        (1, 78, *SECOND, "runtime", "plain", "plain", 13, 2),
    ],
    "nvtx_ranges": [
        (1, 77, *FIRST, "loss", None, "mark"),
        (1, 78, *SECOND, "plain", "loss", "push"),
    ],
}


def singular(view):
    return "graph_launch" if view == "graph_launches" else view[:-1]


@pytest.fixture
def filled(collector):
    Agent(collector.socket).finish(produced=[0] + [2] * 10, **EVERY_KIND)
    return collector


@pytest.mark.parametrize("view", EXPECTED)
def test_timed_view(filled, view):
    category = singular(view)
    assert filled.rows(f"SELECT * FROM {view} ORDER BY start_ns") == EXPECTED[view]

    times = "start_ns, end_ns FROM {} ORDER BY 1"
    assert filled.rows("SELECT " + times.format("timeline WHERE category = ?"), category) == (
        filled.rows("SELECT " + times.format(view))
    )
    ((oldest, newest, longest),) = filled.rows(
        f"SELECT min(start_ns), max(end_ns), max(end_ns - start_ns) FROM {view}"
    )
    for table, row in [("coverage", (oldest, newest, longest)), ("record_counts", (2, 2, 0, 0))]:
        (found,) = filled.rows(f"SELECT * FROM {table} WHERE category = ?", category)
        assert found[-len(row) :] == row


@pytest.mark.parametrize("analyzed", [False, True])
def test_a_window_of_time_searches_the_key(filled, analyzed):
    many = {"texts": EVERY_KIND["texts"], "origins": {"rows": 1}, "shapes": {"rows": 1}}
    many |= {"callers": {"rows": 1}}
    timed = {"spans": spans(range(T0, T0 + 2000))}
    for view in EXPECTED:
        many[view] = {"work": timed} if view in ("kernels", "memcpys", "memsets") else timed
    Agent(filled.socket).finish(**many)
    filled.stop()
    if analyzed:
        db = sqlite3.connect(filled.db)
        db.execute("ANALYZE")
        db.close()

    for view in [*EXPECTED, "timeline"]:
        for more in ["", "AND process_id = 1", "AND process_id = 1 ORDER BY start_ns"]:
            query = f"SELECT * FROM {view} WHERE start_ns BETWEEN ? AND ? {more}"
            plan = [row[-1] for row in filled.rows(f"EXPLAIN QUERY PLAN {query}", T0, T0 + 9)]
            searches = [step for step in plan if "PRIMARY KEY (start_ns>? AND start_ns<?)" in step]
            assert len(searches) == (len(EXPECTED) if view == "timeline" else 1), (query, plan)
            assert [step for step in plan if "SCAN" in step and "timeline" not in step] == []


def test_a_gpu_has_one_number_whatever_a_process_calls_it(filled):
    swapped = [DEVICES[0] | {"ordinal": 0}]
    Agent(filled.socket).finish(
        **kernels([T0]) | {"devices": swapped, "origins": {"rows": 1, "device": [1]}}
    )

    assert filled.column("SELECT gpu FROM kernels WHERE process_id = 2") == [0]
    assert filled.rows(
        "SELECT gpu, uuid, parent_uuid, name, compute_capability, memory_bytes FROM gpus"
    ) == [(0, CARD, None, "H100", "9.0", None), (1, SLICE, CARD, None, None, 2**33)]


def test_the_words_match_the_wire(collector):
    enums = {"Level"} ^ set(batch_pb.DESCRIPTOR.enum_types_by_name)
    expected = {
        (enum, value.number, value.name.lower().replace("_", "").removeprefix(enum.lower()))
        for enum in enums
        for value in batch_pb.DESCRIPTOR.enum_types_by_name[enum].values
        if not value.name.endswith(("_UNKNOWN", "_NONE", "_CUT"))
    }
    words = collector.rows("SELECT enum, code, replace(lower(word), '_', '') FROM words")
    assert set(words) == expected


def test_an_allocation_ends_at_the_next_release_whichever_arrives_first(collector):
    def releases(*times):
        return {
            "rows": len(times),
            "time_ns": [T0 + t for t in times],
            "address": [64] * len(times),
        }

    Agent(collector.socket).finish(releases=releases(11))
    assert collector.rows("SELECT * FROM coverage") == []
    agent = Agent(collector.socket)
    agent.send(releases=releases(5, 40))
    agent.send(allocations={"spans": spans([T0 + 10, T0 + 30, T0 + 50]), "address": [64] * 3})
    agent.finish(releases=releases(20))

    ends = collector.column("SELECT end_ns - ? FROM allocations ORDER BY start_ns", T0)
    assert ends == [20, 40, None]


def test_an_open_range_is_ended_by_the_same_or_a_later_batch(collector):
    def end(range_id, duration):
        return {"rows": 1, "id": [range_id], "start_ns": [T0], "duration_ns": [duration]}

    ranges = {"spans": spans([T0] * 3), "id": [1] * 3, "thread_id": [1, 2, 3], "open": [1] * 3}
    agent = Agent(collector.socket)
    agent.send(nvtx_ranges=ranges, nvtx_ends=end(1, 5))
    wire.sync(collector.socket)
    agent.send(nvtx_ends=end(9, 1000))
    agent.finish(nvtx_ends=end(3, 70))

    durations = collector.column("SELECT duration_ns FROM nvtx_ranges ORDER BY thread_id")
    assert durations == [5, None, 70]
    assert collector.value("SELECT max_duration_ns FROM coverage") == 70


def test_a_record_with_no_valid_time_is_a_counted_loss(collector):
    work = {
        "spans": spans([T0, 0, -5, 2**62, T0, T0], [1, 1, 1, 1, 2**64 - 1, 1]),
        "lead_ns": [0, 0, 0, 0, 0, -(2**63)],
    }
    batch = kernels([]) | {"kernels": {"work": work}, "origins": {"rows": 1, "thread_id": [1]}}
    Agent(collector.socket).finish(produced=[0, 6], **batch)

    assert collector.column("SELECT start_ns FROM kernels") == [T0]
    assert collector.rows("SELECT * FROM losses") == [(1, "invalid_time", "kernel", 5, T0, T0)]
    assert collector.rows("SELECT * FROM record_counts") == [(1, "kernel", 6, 1, 5, 0)]


def test_losses_merge_when_close_and_alike(collector):
    second = 10**9

    def loss(cause, category, records, start, end):
        times = {"start_ns": T0 + start, "end_ns": T0 + end}
        return {"cause": cause, "category": category, "records": records} | times

    agent = Agent(collector.socket)
    agent.send(losses=[loss(2, 1, 3, 0, 10), loss(5, 0, 0, 0, 10), loss(2, 2, 1, 0, 10)])
    agent.finish(
        losses=[
            loss(2, 1, 4, second + 10, second + 20),
            loss(2, 1, 5, 2 * second + 21, 3 * second),
            loss(2, 1, 0, 0, 10),
            loss(5, 0, 0, 10, 20),
            loss(5, 0, 0, 21, 30),
        ]
    )

    assert collector.rows(
        "SELECT cause, category, records, start_ns - ?1, end_ns - ?1 FROM losses"
        " ORDER BY 1, 2, 3, 4",
        T0,
    ) == [
        ("agent_full", "kernel", None, 0, 10),
        ("agent_full", "kernel", 5, 2 * second + 21, 3 * second),
        ("agent_full", "kernel", 7, 0, second + 20),
        ("agent_full", "memcpy", 1, 0, 10),
        ("other_profiler", None, None, 0, 20),
        ("other_profiler", None, None, 21, 30),
    ]


def test_levels_and_diagnostics(collector):
    Agent(collector.socket).finish(
        level_changes=[{"time_ns": T0, "level": 3}, {"time_ns": T0 + 1, "level": 99}],
        diagnostics=[{"time_ns": T0, "message": b"no 'CUPTI'"}],
    )
    assert collector.rows("SELECT * FROM level_changes") == [
        (1, T0, "calls"),
        (1, T0 + 1, "unknown"),
    ]
    assert collector.rows("SELECT * FROM diagnostics") == [(1, T0, "no 'CUPTI'")]


def test_recent_launches_are_replaced_only_by_a_new_list(collector):
    launch = {"rows": 1, "thread_id": [7], "stream": [8], "name": [1], "launch_ns": [T0]}
    with Agent(collector.socket) as agent:
        for fields, ids in [
            ({"recent_launches": launch | {"correlation_id": [1]}}, [1]),
            ({"recent_launches": launch | {"correlation_id": [2]}}, [2]),
            ({}, [2]),
            ({"recent_launches": {}}, []),
        ]:
            agent.send(texts=[b"_Z4spinv"], **fields)
            wire.sync(collector.socket)
            rows = collector.rows("SELECT * FROM recent_launches")
            assert rows == [(1, 7, 8, "spin()", launched, T0) for launched in ids]


@pytest.mark.parametrize(
    ("sent", "name", "short_name"),
    [
        pytest.param(b"", "", "", id="empty"),
        pytest.param(b"a\0b\xc3", "a\ufffdb\ufffd", "a\ufffdb\ufffd", id="not text"),
        pytest.param(
            b"_Z1fI" + b"4Tile" * 900 + b"Evv", f"void f<{'Tile, ' * 899}Tile>()", "f", id="long"
        ),
        pytest.param(b"_Z1f" + b"P" * 8000 + b"i", None, "f", id="deep"),
        pytest.param(b"_Z1f" + b"P" * 100_000 + b"i", None, None, id="too long"),
    ],
)
def test_odd_kernel_names(collector, sent, name, short_name):
    """None stands for the name as it was sent."""
    Agent(collector.socket).finish(**kernels([T0], name=sent))
    expected = tuple(sent.decode() if text is None else text for text in (name, short_name))
    assert collector.rows("SELECT name, short_name FROM kernels") == [expected]


def test_names_stay_right_when_there_are_too_many_to_remember(collector):
    agent = Agent(collector.socket)
    labels = [f"{number:0200000}" for number in range(60)] * 2
    for first in range(0, len(labels), 20):
        agent.send(
            texts=[label.encode() for label in labels[first : first + 20]],
            nvtx_ranges={"spans": spans(range(T0 + first, T0 + first + 20)), "name": range(1, 21)},
        )
    agent.finish()
    assert collector.column("SELECT name FROM nvtx_ranges ORDER BY start_ns") == labels
