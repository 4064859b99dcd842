"""The reports usage, transfers, unified and stalls, each against a planted truth."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from harness.cli import Terminal, warpline
from harness.planted import MS, ORIGIN, US, planting
from harness.store import SECOND as S

MIB = 1 << 20
PAGE = 4096
BASE = 0x7F00_0000_0000


def table(node, *arguments):
    return [tuple(row.values()) for row in node.report(*arguments)]


def shown(db, *arguments):
    lines = warpline("report", *arguments, "--db", db, check=True).stdout.splitlines()
    return [" ".join(line.split()) for line in lines]


def altered(node, folder, script):
    """A copy of the database, as retention or another host would have left it."""
    path = shutil.copy(node.db, folder / "altered.db")
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)
    return path


@pytest.fixture(scope="module")
def tenants(tmp_path_factory):
    with planting(tmp_path_factory.mktemp("u")) as node:
        life = {"started": 0, "ended": 10 * S}
        for gpu in (0, 1):
            rank = node.spawn(pid=10 + gpu, uid=0, job="train", container="pod", **life)
            rank.kernel("gemm", 0, 4 * S, gpu=gpu)
            rank.kernel("nccl", S, 2 * S, gpu=gpu, stream=8)
        guest = node.spawn(pid=12, uid=0, job="eval", started=2 * S, ended=20 * S)
        guest.kernel("gemm", 3 * S, 2 * S)
        holder = node.spawn(pid=13, uid=54321, command="notebook", started=0, ended=None)
        holder.allocation(BASE, 64 * MIB, 0, gpu=1)
        holder.allocation(2 * BASE, MIB, 0, end=S, gpu=1)
        for second, bits in enumerate([0, 4, 4 | 32, 1, 64, 2]):
            node.sample(0, second * S, throttle_bits=bits, sm_mhz=2000 - 100 * second)
        node.sample(1, 2 * S, throttle_bits=8, sm_mhz=500)
        node.sample(1, 100 * S)
    return node


def test_usage_shares_out_a_crowded_second(tenants):
    assert table(tenants, "usage") == [
        ("train", 2, 2, 7500 * MS, 500 * MS, 20 * S, 0.375),
        ("eval", 1, 1, 1500 * MS, 500 * MS, 18 * S, 1.5 / 18),
        ("(none)", 1, 1, 0, 0, 100 * S, 0),
    ]
    assert table(tenants, "usage", "--job", "eval") == table(tenants, "usage")[1:2]


def test_usage_counts_a_gpu_once_for_each_owner(tenants):
    assert [row[:6] for row in table(tenants, "usage", "--by", "user")] == [
        (0, 3, 2, 9 * S, S, 30 * S),
        (54321, 1, 1, 0, 0, 100 * S),
    ]
    assert [row[:4] for row in table(tenants, "usage", "--by", "container")] == [
        ("pod", 2, 2, 7500 * MS),
        ("(none)", 2, 2, 1500 * MS),
    ]


def test_usage_is_clipped_to_the_window_and_the_gpu(tenants):
    window = ["--since", ORIGIN + 2500 * MS, "--until", ORIGIN + 4 * S, "--gpu", 0]
    assert table(tenants, "usage", "--by", "process", *window) == [
        (10, "job", 1, S, 500 * MS, 1500 * MS, 2 / 3),
        (12, "job", 1, 500 * MS, 500 * MS, 1500 * MS, 1 / 3),
    ]


def test_users_are_named_only_on_their_own_host(tenants, folder):
    assert [line.split()[0] for line in shown(tenants.db, "usage", "--by", "user")] == [
        "user",
        "root",
        "54321",
    ]
    foreign = altered(tenants, folder, "UPDATE process_rows SET host = host || '-other'")
    assert shown(foreign, "usage", "--by", "user")[1].startswith("0 3 2 ")


def test_a_holder_that_runs_nothing(tenants):
    assert table(tenants, "usage", "--by", "idle") == [
        (13, 54321, "notebook", "running", 1, 64 * MIB, 100 * S)
    ]
    assert table(tenants, "usage", "--by", "idle", "--until", ORIGIN + 59 * S) == []


def test_throttling_comes_as_intervals(tenants):
    intervals = [
        (0, ORIGIN + S, 2 * S, 1800, "sw_power_cap,sw_thermal"),
        (1, ORIGIN + 2 * S, S, 500, "hw_slowdown"),
        (0, ORIGIN + 4 * S, S, 1600, "hw_thermal"),
    ]
    assert table(tenants, "usage", "--by", "throttling") == intervals
    assert table(tenants, "usage", "--by", "throttling", "--pid", 11) == intervals[1:2]


@pytest.fixture(scope="module")
def movers(tmp_path_factory):
    with planting(tmp_path_factory.mktemp("t"), gpus=12) as node:
        first, second = node.spawn(pid=1), node.spawn(pid=2)
        first.kernel("gemm", 0, MS)
        first.memcpy("H2D", 0, 4 * MS, 8 * MIB, host="pageable")
        second.memcpy("H2D", MS, MS, 12 * MIB, stream=8)
        first.memcpy("D2H", 5 * S, 2 * MS, 2 * MIB)
        first.memcpy("P2P", 5 * S, MS, 4 * MIB, peer=1)
        wide = node.spawn(pid=3)
        for gpu in range(12):
            wide.memcpy("H2D", 9 * S, MS, 999 * 1024, gpu=gpu)

        first.allocation(BASE, 4 * MIB, 0, end=10 * MS, memory="managed", site="early")
        first.allocation(BASE, 2 * MIB, 20 * MS, memory="managed", site="late")
        second.allocation(BASE - PAGE, 2 * PAGE, 0, memory="managed", site="late")
        for at in range(MS, 5 * MS, MS):
            first.fault(BASE + 3 * MIB, at, 30 * US, gpu=0)
            first.migration(BASE + 3 * MIB, PAGE, at, US, dst=0)
            first.fault(BASE + 3 * MIB, at + 500 * US, site="check")
            first.migration(BASE + 3 * MIB, PAGE, at + 500 * US, US, src=0)
        first.um_event("thrashing", BASE + 3 * MIB, PAGE, 4 * MS)
        first.fault(BASE, 15 * MS, site="stray")  # between the two allocations
        first.fault(BASE + 3 * MIB, 21 * MS, site="stray")  # past the end of the second
        first.migration(BASE, MIB, 21 * MS, 2 * MS, dst=0, cause="user")
        second.fault(BASE, 2 * MS, site="check")
    return node


EARLY = ["--until", ORIGIN + 8 * S]


def test_transfers_by_route_and_by_memory(movers):
    assert table(movers, "transfers", *EARLY) == [
        ("host", "gpu 0", 2, 20 * MIB, 5 * MS, 4000 * MIB, 8 * MIB),
        ("gpu 0", "gpu 1", 1, 4 * MIB, MS, 4000 * MIB, 0),
        ("gpu 0", "host", 1, 2 * MIB, 2 * MS, 1000 * MIB, 0),
    ]
    assert table(movers, "transfers", "--by", "memory", *EARLY) == [
        ("host", "gpu 0", "pageable", 1, 8 * MIB, 4 * MS, 2000 * MIB),
        ("host", "gpu 0", "pinned", 1, 12 * MIB, MS, 12000 * MIB),
        ("gpu 0", "host", "pinned", 1, 2 * MIB, 2 * MS, 1000 * MIB),
    ]
    assert table(movers, "transfers", "--pid", 1, "--until", ORIGIN + MS) == [
        ("host", "gpu 0", 1, 2 * MIB, MS, 2000 * MIB, 2 * MIB)
    ]


def test_transfers_print_as_a_matrix(movers):
    assert shown(movers.db, "transfers", "--by", "route", "--pid", "1") == [
        "from to: host gpu 0 gpu 1",
        "host bytes 8.00 MiB",
        "copies 1",
        "rate 1.95 GiB/s",
        "gpu 0 bytes 2.00 MiB 4.00 MiB",
        "copies 1 1",
        "rate 1000 MiB/s 3.91 GiB/s",
    ]


@pytest.mark.sanitized
def test_a_wide_matrix_comes_in_bands(movers):
    status, lines = Terminal("report", "transfers", "--by", "route", "--db", movers.db).finish()
    headings = [word for line in lines if line.startswith("from") for word in line.split()]
    assert status == 0 and max(map(len, lines)) <= 80
    assert [word for word in headings if word.isdigit()] == [str(gpu) for gpu in range(12)]


def test_transfers_come_from_the_rollups_once_the_detail_is_gone(movers, folder):
    evict = """DELETE FROM kernel_rows; DELETE FROM memcpy_rows; DELETE FROM coverage_rows;
               UPDATE tally_rows SET evicted = written"""
    assert shown(altered(movers, folder, evict), "transfers", "--pid", "1")[1:] == [
        "from to: host gpu 0 peer",
        "host bytes 8.00 MiB",
        "gpu 0 bytes 2.00 MiB 4.00 MiB",
    ]


def test_unified_follows_an_address_through_reuse(movers):
    assert table(movers, "unified") == [
        (1, "late", BASE, 2 * MIB, 0, 0, MIB),
        (1, "early", BASE, 4 * MIB, 8, 120 * US, 8 * PAGE),
        (1, None, None, None, 2, 0, 0),
        (2, "late", BASE - PAGE, 2 * PAGE, 1, 0, 0),
    ]
    assert table(movers, "unified", "--since", ORIGIN + 22 * MS) == [
        (1, "late", BASE, 2 * MIB, 0, 0, MIB // 2)
    ]


def test_unified_by_site_code_and_bounce(movers):
    assert table(movers, "unified", "--by", "site") == [
        ("late", 2, 1, 0, MIB, 0, 0),
        ("early", 1, 4, 4, 4 * PAGE, 4 * PAGE, 1),
        (None, 0, 2, 0, 0, 0, 0),
    ]
    assert table(movers, "unified", "--by", "code") == [
        ("check", "early", 4, 1),
        ("stray", None, 2, 2),
        ("check", "late", 1, 1),
    ]
    assert table(movers, "unified", "--by", "bounce") == [
        (1, "early", BASE + 3 * MIB, PAGE, 4, 8 * PAGE)
    ]


@pytest.fixture(scope="module")
def hung(tmp_path_factory):
    """A file whose last sample is at 200 s, read long after."""
    with planting(tmp_path_factory.mktemp("s")) as node:

        def spawn(job, worked, pending=(), **how):
            process = node.spawn(pid=len(node.processes) + 1, job=job, **({"ended": None} | how))
            process.kernel("gemm", worked * S - MS, MS)
            for at in pending:
                process.unfinished(f"k{at}", at * S)
            return process

        spawn("hung", 10, range(10, 17), rank=3).unfinished("side", 12 * S, stream=9, thread=2)
        spawn("killed", 20, [20], ended=50 * S)
        spawn("silent", 30)
        spawn("one stream", 200, [40])
        spawn("long queue", 199, [170])
        spawn("between steps", 150)
        spawn("exited", 10, [10], ended=190 * S)
        spawn("standby", 10, level="standby")
        spawn("unseen", 10).loss("other_profiler", 10 * S, 190 * S)
        node.spawn(pid=99, job="never began", ended=None)
        node.sample(0, 200 * S)
    with closing(sqlite3.connect(node.db)) as db, db:
        db.execute("UPDATE process_rows SET state = 'cut' WHERE job = 'killed'")
    return node


def test_stalls_names_only_those_that_stopped(hung):
    assert table(hung, "stalls") == [
        (1, "hung", 3, "running", "gpu", ORIGIN + 10 * S, 190 * S),
        (2, "killed", None, "cut", "gpu", ORIGIN + 20 * S, 30 * S),
        (3, "silent", None, "running", "host", ORIGIN + 30 * S, 170 * S),
        (4, "one stream", None, "running", "stream", ORIGIN + 40 * S, 160 * S),
    ]
    assert [row[0] for row in table(hung, "stalls", "--until", ORIGIN + 25 * S)] == [1]


def test_stalls_lists_the_oldest_launches_of_each_stream(hung):
    first = [(1, 7, 1, (200 - at) * S, 16 - at, f"k{at}") for at in range(10, 15)]
    assert table(hung, "stalls", "--by", "launch") == [
        *first[:3],
        (1, 9, 2, 188 * S, 0, "side"),
        *first[3:],
        (2, 7, 1, 30 * S, 0, "k20"),
        (4, 7, 1, 160 * S, 0, "k40"),
    ]


def test_with_no_samples_the_present_tells_how_long(hung, folder):
    live = altered(hung, folder, "DELETE FROM gpu_sample_rows")
    assert shown(hung.db, "stalls", "--job", "between steps") == []
    assert " running host " in shown(live, "stalls", "--job", "between steps")[2]
