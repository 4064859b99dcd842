"""`warpline export --format sqlite`: slices, and the merging of several databases."""

import json
import random
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from functools import reduce
from itertools import permutations
from operator import or_

import pytest

from harness.cli import assert_refused, warpline
from harness.planted import MS, ORIGIN, Process, planting
from harness.store import SECOND, assert_conserved, assert_intact, damage, labelled
from harness.trace import Trace
from harness.wire import T0, Agent, kernels

GPU_COLUMNS = {"gpu", "src_gpu", "dst_gpu", "peer_gpu"}
SUMMARIES = {"coverage", "record_counts"}
SPAN = 3 * SECOND


def export(output, inputs, *filters):
    dbs = [word for trace in inputs for word in ("--db", trace.db)]
    result = warpline("export", "--format", "sqlite", "-o", output, *dbs, *map(str, filters))
    assert result.returncode == 0, result.stderr
    return Trace(output)


def contents(trace):
    """Counts the rows of every view, with a process as its command and a GPU as its UUID."""
    found = Counter()
    with closing(trace.connect()) as db:
        uuids = dict(db.execute("SELECT gpu, uuid FROM gpus")) | {None: None}
        commands = dict(db.execute("SELECT process_id, command FROM processes"))
        meanings = dict.fromkeys(GPU_COLUMNS, uuids) | {"process_id": commands}
        for (view,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'view'").fetchall():
            rows = db.execute(f"SELECT * FROM {view}")
            maps = [meanings.get(column[0]) for column in rows.description]
            for row in rows:
                values = (m[value] if m else value for m, value in zip(maps, row, strict=True))
                found[(view, *values)] += 1
    return found


def facts(trace):
    return Counter({row: n for row, n in contents(trace).items() if row[0] not in SUMMARIES})


def assert_is_union(merged, inputs):
    assert facts(merged) == reduce(or_, map(facts, inputs))
    assert_intact(merged)
    assert_conserved(merged)
    stored = "SELECT process_id, category, stored FROM record_counts WHERE stored ORDER BY 1, 2"
    assert merged.rows(stored) == merged.rows(
        "SELECT process_id, category, count(*) FROM timeline GROUP BY 1, 2 ORDER BY 1, 2"
    )
    spans = """SELECT category, min(start_ns), max(ifnull(end_ns, start_ns)),
               ifnull(max(duration_ns), 0) FROM timeline GROUP BY 1"""
    coverage = {category: rest for category, *rest in merged.rows("SELECT * FROM coverage")}
    for category, oldest, newest, longest in merged.rows(spans):
        bound = newest - oldest if category == "allocation" else longest
        assert coverage[category] == [oldest, newest, bound]


def plant_at_random(job, chance, gpus):
    for _ in range(chance.randrange(5, 15)):
        gpu, peer = chance.sample(range(gpus), 2)
        name, address = f"n{chance.randrange(9)}", 4096 * chance.randrange(1, 4)
        at, length = chance.randrange(SPAN), chance.randrange(1, 300 * MS)
        work = {"gpu": gpu, "stream": chance.randrange(3), "launch": (at - MS, 9)}
        twin = {"gpu": gpu, "of": 999, "grid": chance.randrange(1, 3)}
        job.kernel(name, at, length, **work)
        job.kernel(name, at, length, **twin)
        job.kernel(name, at, length, **twin)
        job.kernel(name, at, length, gpu=None)
        job.memcpy("P2P", at, length, 64, peer=peer, **work)
        job.memset(at, length, 64, **work)
        job.graph_launch(at, length, **work)
        job.nvtx(name, at, chance.choice([length, None]), domain=chance.choice([None, "d"]))
        job.allocation(address, 64, at, chance.choice([at + length, None]), gpu=gpu, site=name)
        job.fault(address, at, gpu=chance.choice([gpu, None]), site=name)
        job.migration(address, 64, at, length, src=gpu, dst=peer)
        job.um_event("thrashing", address, 64, at, gpu=gpu)
        job.unfinished(name, at)
        job.loss("agent_full", at, length, "kernel", 3)


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    """Three databases. The first two have the same GPUs, under other numbers."""
    chance, planted = random.Random(7), []
    for number, hardware in enumerate([b"ABC", b"CAB", b"XYZ"]):
        with planting(tmp_path_factory.mktemp("n", numbered=True), gpus=3) as node:
            for device, letter in zip(node.devices, hardware, strict=True):
                device["uuid"] = bytes([letter]) * 16
            for pid in range(1, 4):
                job = node.spawn(pid, command=f"{number}.{pid}", job=f"job{number + pid}")
                plant_at_random(job, chance, 3)
                node.sample(pid - 1, chance.randrange(SPAN))
            node.sample(0, -9 * SECOND - number)  # while no process ran
        with closing(sqlite3.connect(node.db)) as db, db:
            note = "INSERT INTO diagnostic_rows VALUES (?, ?, 'twice')"
            db.executemany(note, [(2, ORIGIN)] * 2)
        planted.append(node)
    return planted


def test_one_input_is_copied_with_its_numbers(nodes, folder):
    copy = export(folder / "copy.db", nodes[1:2])
    assert_is_union(copy, nodes[1:2])
    views = copy.column("SELECT name FROM sqlite_master WHERE type = 'view'")
    assert {row[0] for row in contents(copy)} == set(views)
    for view in ("processes", "gpus"):
        assert copy.rows(f"SELECT * FROM {view}") == nodes[1].rows(f"SELECT * FROM {view}")
    assert copy.value("PRAGMA journal_mode") == "delete"
    assert list(folder.iterdir()) == [copy.db]


@pytest.mark.sanitized
def test_a_merge_numbers_processes_and_gpus_in_order(nodes, folder):
    merged = export(folder / "all.db", [*nodes, nodes[0]])
    assert_is_union(merged, nodes)
    assert merged.rows("SELECT process_id, command FROM processes") == [
        (n + 1, f"{n // 3}.{n % 3 + 1}") for n in range(9)
    ]
    assert merged.rows("SELECT gpu, substr(uuid, 5, 2) FROM gpus") == list(
        enumerate(f"{letter:x}" for letter in b"ABCXYZ")
    )
    schema = "SELECT name, sql FROM sqlite_master ORDER BY 1"
    assert merged.rows(schema) == nodes[0].rows(schema)
    assert merged.value("PRAGMA freelist_count") == 0


@pytest.mark.parametrize("seed", range(6))
def test_any_slices_merge_into_their_union(nodes, folder, seed):
    chance = random.Random(seed)
    slices = []
    for number in range(chance.randrange(3, 6)):
        since, until = sorted(ORIGIN + chance.randrange(SPAN) for _ in range(2))
        choices = [("--since", since), ("--until", until), ("--gpu", number % 3), ("--pid", 2)]
        filters = [word for pair in chance.sample(choices, chance.randrange(3)) for word in pair]
        sources = chance.choices(nodes, k=1 if "--gpu" in filters else chance.randrange(1, 3))
        slices.append(export(folder / f"{number}.db", sources, *filters))
    assert_is_union(export(folder / "merged.db", slices), slices)


@pytest.mark.parametrize("choice", [("--gpu", 0), ("--pid", 2), ("--job", "job3")])
def test_filters_apply_to_each_input_by_its_own_numbers(nodes, folder, choice):
    apart = [export(folder / f"{n}.db", [node], *choice) for n, node in enumerate(nodes)]
    assert_is_union(export(folder / "merged.db", nodes, *choice), apart)


def test_other_formats_get_the_same_rows_and_leave_no_merged_file(nodes, folder):
    output = folder / "trace.json"
    inputs = ["--db", nodes[0].db, "--db", nodes[2].db]
    result = warpline("export", "--format", "chrome", "-o", output, *inputs, "--gpu", "1")
    assert result.returncode == 0, result.stderr
    events = json.loads(output.read_text())["traceEvents"]
    devices = Counter(one["args"]["device"] for one in events if one.get("cat") == "gpu_memset")
    expected = [node.value("SELECT count(*) FROM memsets WHERE gpu = 1") for node in nodes[::2]]
    assert [devices[gpu] for gpu in sorted(devices)] == expected
    assert list(folder.iterdir()) == [output]


def test_an_input_with_no_match_adds_nothing(nodes, folder):
    alone = export(folder / "alone.db", nodes[2:], "--job", "job5")
    assert_is_union(export(folder / "merged.db", nodes, "--job", "job5"), [alone])


def test_slices_of_a_running_process_join_in_any_order(collector, folder):
    def stage(at):
        job = Process(None, "calls", at, None, {})
        job.kernel("step", at, MS)
        job.memcpy("H2D", at, MS, 64)
        job.unfinished(f"after {at}", at)
        job.loss("agent_full", at, MS, "kernel", 3)
        return job

    def send(job, number, **more):
        counts = {"produced": [0, 4 * number, number, *[0] * 7, 1]}
        agent.send(devices=[{"uuid": b"u" * 16}], time_ns=ORIGIN, **job.batch() | counts, **more)
        collector.sync()
        return export(folder / f"{number}.db", [collector])

    agent = Agent(collector.socket, command=b"live", started_ns=ORIGIN)
    first = stage(0)
    first.nvtx("epoch", 0, None)
    (epoch,) = first.tables["nvtx_ranges"]
    end = {"rows": 1, "id": [epoch["id"]], "start_ns": [ORIGIN], "duration_ns": [5 * MS]}
    slices = [send(first, 1), send(stage(2 * MS), 2)]
    slices.append(send(stage(4 * MS), 3, nvtx_ends=end, last=True))

    assert slices[0].column("SELECT end_ns FROM nvtx_ranges") == [None]
    assert slices[2].column("SELECT duration_ns FROM nvtx_ranges") == [5 * MS]
    for number, order in enumerate(permutations([*slices[:2], collector])):
        assert_is_union(export(folder / f"merged{number}.db", order), [collector])


def test_more_names_than_the_caches_hold(collector, folder):
    agent = Agent(collector.socket, command=b"labels")
    for first in (T0, T0 + 15_000):
        agent.send(**labelled(first, 15_000, 60))
    agent.finish(time_ns=T0 + SECOND)
    early = export(folder / "early.db", [collector], "--until", T0 + 20_000)
    late = export(folder / "late.db", [collector], "--since", T0 + 10_000)
    query = "SELECT count(*), sum(CAST(rtrim(name, '.') AS INTEGER) = start_ns) FROM nvtx_ranges"
    assert export(folder / "both.db", [late, early]).rows(query) == [(30_000, 30_000)]


def test_no_file_holds_a_token(collector, folder):
    agent = Agent(collector.socket)
    agent.finish(**kernels([T0]))
    assert collector.value("SELECT token FROM process_rows") == agent.token
    pulled = Trace(folder / "pulled.db")
    assert warpline("pull", "--socket", collector.socket, "-o", pulled.db).returncode == 0
    merged = export(folder / "merged.db", [collector, pulled])

    assert merged.value("SELECT count(*) FROM kernels") == 1
    secret = agent.token[8:]
    for trace in (pulled, merged, export(folder / "one.db", [collector])):
        data = trace.db.read_bytes()
        assert secret not in data
        assert secret.hex().encode() not in data.lower()


def change(script):
    def apply(path):
        with closing(sqlite3.connect(path)) as db:
            db.executescript(script)

    return apply


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.unlink(), "cannot open bad.db: No such file"),
        (lambda path: path.write_text("notes"), "bad.db is not a Warpline database"),
        (change("PRAGMA application_id = 1"), "bad.db is not a Warpline database"),
        (change("PRAGMA user_version = 99"), "bad.db has a newer schema"),
        (lambda path: damage(path, "api_call_rows"), "bad.db: cannot read the database: database"),
        (change("DROP TABLE loss_rows"), "bad.db: cannot read the database: no such table"),
        (change("DELETE FROM gpu_rows WHERE gpu = 1"), "bad.db: a row is of GPU 1, which"),
    ],
)
def test_a_bad_input_is_named_and_leaves_no_file(nodes, folder, spoil, cause):
    good = export(folder / "good.db", nodes[:1])
    spoil(shutil.copy(good.db, folder / "bad.db"))
    inputs = ["--db", "good.db", "--db", "bad.db"]
    assert_refused(folder, ["export", "--format", "sqlite", "-o", "out.db", *inputs], cause)


def test_no_match_in_any_input_is_an_error(nodes, folder):
    command = ["export", "--format", "sqlite", "-o", "out.db", "--job", "x", "--db", nodes[0].db]
    assert_refused(folder, command, f"no process matches in {nodes[0].db}")
    assert_refused(folder, [*command, "--db", nodes[1].db], "in any of the 2 databases")
