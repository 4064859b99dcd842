"""`warpline ship`: the folder must hold each of the node's rows exactly once, whatever happens."""

import json
import os
import random
import resource
import shutil
import signal
import sqlite3
import stat
import subprocess
import time
from collections import Counter
from contextlib import closing
from functools import partial

import pytest

from harness import wire
from harness.build import BUILD, WARPLINE, clean_env
from harness.cli import NOBODY, assert_refused, copy_build, unprivileged, warpline
from harness.planted import MS, ORIGIN, planting
from harness.store import SECOND
from harness.trace import Trace

PROGRAM = BUILD / "fleet/warpline-fleet"
HOUR = 3600 * SECOND
HISTORY = "gpus processes level_changes losses recent_launches kernel_stats gpu_usage gpu_samples"
DETAIL = """kernels memcpys memsets graph_launches um_faults um_migrations um_events allocations
            api_calls nvtx_ranges"""

needs_program = pytest.mark.skipif(
    not PROGRAM.exists(), reason="warpline-fleet is not built: it needs DuckDB's C library"
)


def ship(db, fleet, *options, **popen):
    result = warpline("ship", "--db", db, "--to", fleet, *options, **popen)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def ask(fleet, query):
    result = warpline("fleet", "sql", "--from", fleet, "--format", "json", query)
    assert result.returncode == 0, result.stderr
    return [tuple(row.values()) for row in json.loads(result.stdout)]


def as_text(db, views):
    """A query, for either engine, of every row of the views as one text."""
    parts = []
    for view in views.split():
        names = Trace(db).column("SELECT name FROM pragma_table_info(?)", view)
        cells = " || '|' || ".join(f"""coalesce(CAST("{name}" AS TEXT), '~')""" for name in names)
        parts.append(f"SELECT '{view} ' || {cells} AS line FROM {view}")
    return " UNION ALL ".join(parts)


def on_node(db, views):
    return Counter(Trace(db).rows(as_text(db, views)))


def in_fleet(fleet, db, views):
    return Counter(ask(fleet, as_text(db, views)))


def edit(db, script):
    with closing(sqlite3.connect(db)) as connection:
        connection.executescript(script)


def files(fleet):
    """Whatever an engine might read, and when it was written."""
    found = (path for path in fleet.glob("[!.]*/**/*") if path.is_file())
    return {path.relative_to(fleet): path.stat().st_mtime_ns for path in found}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Every kind of record, and kernels in three closed hours."""
    with planting(tmp_path_factory.mktemp("node")) as node:
        job = node.spawn(7, job="it's", rank=3, container="pod", started=-5 * HOUR, ended=None)
        other = node.spawn(8, started=-5 * HOUR)
        for hour in (-4, -3, -2):
            for step in range(40):
                job.kernel(f"gémm{step % 3}", hour * HOUR + step * MS, MS // 2, gpu=step % 2)
        at = -2 * HOUR
        other.kernel("twin", at, MS, gpu=None, launch=(at - MS, 5))
        other.kernel("twin", at, MS, gpu=None, of=1, launch=(at - MS, 5))
        job.memcpy("H2D", at, MS, 4096)
        job.memset(at, MS, 64)
        job.graph_launch(at, MS)
        job.nvtx("step", at, None)
        job.allocation(1 << 46, 4096, at, site="lib+0x1")
        job.fault(1 << 46, at)
        job.migration(1 << 46, 4096, at, MS, dst=1)
        job.um_event("thrashing", 1 << 46, 4096, at)
        job.unfinished("allreduce", at)
        job.loss("agent_full", at, MS, "kernel", 5)
        node.sample(1, at)
    return node.db


@pytest.fixture
def db(original, folder):
    with closing(Trace(original).connect()) as source:
        source.execute("VACUUM INTO ?", [str(folder / "node.db")])
    return folder / "node.db"


@pytest.fixture
def fleet(folder):
    return folder / "fleet"


def test_without_the_program_it_says_what_is_missing(folder):
    program = copy_build(folder / "programs")
    (folder / "programs/fleet/warpline-fleet").unlink(missing_ok=True)
    for arguments in (["ship", "--to", "fleet"], ["fleet", "sql"], ["help", "ship"]):
        assert_refused(folder, arguments, "optional program warpline-fleet", program=program)


@needs_program
@pytest.mark.parametrize(
    ("arguments", "cause", "status"),
    [
        ([], "--to DIR is missing", 2),
        (["--to", "fleet", "--detail", "kernels,kernals"], "nvtx_ranges, not 'kernals'", 2),
        (["--to", "fleet", "--db", "absent.db"], "absent.db: No such file", 1),
        (["--to", "node.db"], "node.db: Not a directory", 1),
    ],
)
def test_bad_usage(db, folder, arguments, cause, status):
    assert_refused(folder, ["ship", "--db", db, *arguments], cause, status)


@needs_program
@pytest.mark.sanitized
def test_every_column_of_every_view_arrives_with_its_labels(db, fleet):
    ship(db, fleet)
    assert {path.parts[0] for path in files(fleet)} == {*HISTORY.split(), "shipments"}
    ship(db, fleet, "--detail", "Kernel, all")
    assert {path.parts[0] for path in files(fleet)} > set(DETAIL.split())
    assert in_fleet(fleet, db, f"{HISTORY} {DETAIL}") == on_node(db, f"{HISTORY} {DETAIL}")

    host, uuid = Trace(db).rows("SELECT host, uuid FROM gpus WHERE gpu = 1")[0]
    labels = f"""SELECT DISTINCT host, pid, uid, job, rank, container, gpu_uuid, gpu_name,
        (SELECT count(DISTINCT process_key) FROM kernels) AS keys,
        (SELECT string_agg(DISTINCT compression) FROM parquet_metadata('{fleet}/k*/*/*/*')) AS how
        FROM kernel_stats WHERE gpu = 1"""
    assert ask(fleet, labels) == [(host, 7, 1000, "it's", 3, "pod", uuid, "Planted", 2, "ZSTD")]
    hour = time.gmtime((ORIGIN - 4 * HOUR) // SECOND)
    name = time.strftime(f"gpu_usage/date=%F/host={host}/%Y%m%dT%H00Z.parquet", hour)
    assert (fleet / name).is_file()


@needs_program
def test_a_rerun_rewrites_only_what_changed_or_is_gone(db, fleet):
    until = ("--until", str(ORIGIN))
    ship(db, fleet, *until)
    before = files(fleet)
    assert " 0 rows in 0 " in ship(db, fleet, *until)
    assert files(fleet) == before

    gone = min(path for path in before if path.parts[0] == "gpu_usage")
    (fleet / gone).unlink()
    edit(db, f"UPDATE kernel_stat_rows SET calls = calls + 1 WHERE minute_ns = {ORIGIN - 3 * HOUR}")
    ship(db, fleet, *until)
    changed = files(fleet).items() - before.items()
    assert sorted(path.parts[0] for path, _ in changed) == ["gpu_usage", "kernel_stats"]
    assert in_fleet(fleet, db, HISTORY) == on_node(db, HISTORY)


@needs_program
@pytest.mark.sanitized
def test_rows_that_change_are_replaced_and_evicted_ones_stay(db, fleet):
    views = f"{HISTORY} kernels nvtx_ranges allocations"
    detail = ("--detail", "kernels,nvtx_ranges,allocations")
    edit(db, f"UPDATE process_rows SET state = 'cut', ended_ns = {ORIGIN} WHERE id = 1")
    ship(db, fleet, *detail)
    edit(
        db,
        f"""UPDATE process_rows SET state = 'exited' WHERE id = 1;
            UPDATE loss_rows SET records = 9, end_ns = end_ns + 1;
            UPDATE nvtx_range_rows SET duration_ns = 5;
            INSERT INTO release_rows VALUES (1, 1 << 46, {ORIGIN});
            DELETE FROM recent_launch_rows""",
    )
    expected = on_node(db, views)
    edit(
        db,
        f"""DELETE FROM kernel_rows WHERE start_ns < {ORIGIN - 3 * HOUR + 20 * MS};
            DELETE FROM kernel_stat_rows WHERE minute_ns < {ORIGIN - 3 * HOUR} OR gpu = 1;
            DELETE FROM process_rows WHERE id = 2""",
    )
    ship(db, fleet, *detail)
    assert in_fleet(fleet, db, views) == expected


@needs_program
def test_an_older_copy_takes_nothing_back(db, original, fleet):
    edit(
        db, "UPDATE kernel_stat_rows SET calls = calls + 1; UPDATE gpu_usage_rows SET kernels = 99"
    )
    ship(db, fleet)
    ship(original, fleet)
    assert in_fleet(fleet, db, HISTORY) == on_node(db, HISTORY)


TOTALS = """SELECT (SELECT count(*) FROM kernels) AS a,
            (SELECT sum(calls) FROM kernel_stats)::INT AS b,
            (SELECT sum(kernels) FROM gpu_usage)::INT AS c,
            (SELECT count(*) FROM processes) AS d"""


@needs_program
def test_late_rows_and_the_open_window_of_a_live_node(collector, fleet):
    def send(*starts):
        agent.send(**wire.kernels(starts), time_ns=time.time_ns())
        collector.sync()

    def shipped(*options):
        ship(collector.db, fleet, "--detail", "kernels", *options)
        return ask(fleet, TOTALS)[0]

    old = ORIGIN - 50 * HOUR
    with wire.Agent(collector.socket, started_ns=old) as agent:
        send(old, time.time_ns())
        assert shipped() == (1, 1, 1, 1)
        assert shipped("--until", "now") == (2, 2, 2, 1)
        send(old + 1)
        assert shipped() == (3, 3, 3, 1)
        send(now := time.time_ns())
        assert shipped("--until", "now") == (4, 4, 4, 1)
    ((until,),) = ask(fleet, "SELECT until_ns FROM shipments")
    assert now < until < time.time_ns()


@needs_program
def test_a_job_that_outlives_its_database_is_shipped_from_both(collector, fleet):
    token = os.urandom(16)
    for number, starts in enumerate(([ORIGIN, ORIGIN + 1], [ORIGIN + 2]), start=1):
        with wire.Agent(collector.socket, token, started_ns=ORIGIN - 1) as agent:
            agent.send(number, **wire.kernels(starts), time_ns=ORIGIN + 9)
            collector.sync()
            ship(collector.db, fleet, "--detail", "kernels", "--until", "now")
        collector.stop()
        for path in collector.db.parent.glob("trace.db*"):
            path.unlink()
        collector.start()
    assert ask(fleet, TOTALS) == [(3, 3, 3, 1)]


@needs_program
def test_a_scan_that_spans_transactions_meets_each_row_once(db, fleet):
    edit(
        db,
        f"""WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT 20000)
            INSERT INTO gpu_sample_rows (time_ns, gpu, power_mw)
            SELECT {ORIGIN - 9 * HOUR} + i / 2, i % 2, i FROM n WHERE i > 0""",
    )
    ship(db, fleet)
    counts = "SELECT count(power_mw) AS a, count(DISTINCT power_mw) AS b FROM gpu_samples"
    assert ask(fleet, counts) == [(19999, 19999)]


def start_ship(db, fleet, **popen):
    command = [WARPLINE, "ship", "--db", db, "--to", fleet, "--detail", "kernels"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, **({"env": clean_env()} | popen))


@needs_program
def test_killed_at_random_moments(db, folder, fleet):
    """Before each run the node gains a row and loses one in every window, so each is merged."""
    chance = random.Random(7)
    scratch = folder / "tmp"
    scratch.mkdir()
    views = "kernels kernel_stats gpu_usage"
    began = time.monotonic()
    ship(db, fleet, "--detail", "kernels")
    length = time.monotonic() - began
    shipped = expected = on_node(db, views)
    killed = 0
    for turn in range(int(os.environ.get("WARPLINE_KILLS", "8"))):
        edit(
            db,
            f"""INSERT INTO kernel_rows SELECT max(start_ns) + 1, origin, 0, 1, 1, 0, NULL, shape
                FROM kernel_rows GROUP BY start_ns / {HOUR};
                INSERT INTO kernel_stat_rows SELECT minute_ns, 1, {turn + 2}, symbol, 1, 1, 1, 1
                FROM kernel_stat_rows GROUP BY minute_ns;
                INSERT INTO gpu_rows (gpu, host, uuid) SELECT {turn + 2}, host, {turn} FROM gpus
                LIMIT 1""",
        )
        expected = expected | on_node(db, views)
        if turn < 40:
            planted = (ORIGIN + hour * HOUR + turn * MS for hour in (-4, -3))
            edit(db, "DELETE FROM kernel_rows WHERE start_ns IN ({}, {})".format(*planted))
        process = start_ship(db, fleet, env=clean_env(TMPDIR=scratch))
        try:
            process.wait(timeout=chance.uniform(0.1, 0.9) * length)
        except subprocess.TimeoutExpired:
            process.kill()
        killed += process.wait() == -signal.SIGKILL
        seen = in_fleet(fleet, db, views)
        assert shipped <= seen <= expected
        assert {path.suffix for path in files(fleet)} == {".parquet"}
        shipped = seen
    assert killed > 0
    ship(db, fleet, "--detail", "kernels")
    assert in_fleet(fleet, db, views) == expected
    assert not list(fleet.glob(".ship/*/new"))
    assert not [path for path in scratch.iterdir() if path.stat().st_size]


@needs_program
def test_two_at_once(db, fleet):
    assert [process.wait() for process in [start_ship(db, fleet) for _ in range(2)]] == [0, 0]
    assert in_fleet(fleet, db, f"{HISTORY} kernels") == on_node(db, f"{HISTORY} kernels")


@needs_program
def test_awkward_hosts_and_folders(db, folder):
    fleet = folder / "it's [a] *fleet*"
    edit(db, "UPDATE process_rows SET host = iif(id = 1, '../a b/é=''%*', '')")
    ship(db, fleet)
    assert {path.parts[2] for path in files(fleet) if path.parts[0] == "processes"} == {
        "host=..%2Fa%20b%2F%C3%A9%3D%27%25%2A",
        "host=__HIVE_DEFAULT_PARTITION__",
    }
    assert in_fleet(fleet, db, HISTORY) == on_node(db, HISTORY)


@needs_program
def test_modes_follow_the_folder_and_not_the_umask(db, fleet):
    fleet.mkdir()
    fleet.chmod(0o2770)
    ship(db, fleet, umask=0o077)
    modes = {stat.filemode(path.stat().st_mode) for path in fleet.glob("[!.]*/**/*")}
    assert modes == {"drwxrws---", "-rw-r-----"}


def assert_fails(db, fleet, cause, **popen):
    before = files(fleet)
    result = warpline("ship", "--db", db, "--to", fleet, "--until", str(ORIGIN), **popen)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in line
    assert files(fleet) == before


@needs_program
def test_a_share_that_is_not_mounted_is_not_made(db, folder):
    assert_fails(db, folder / "share/warpline", "No such file or directory")
    assert not (folder / "share").exists()


def test_an_unwritable_target_loses_nothing(db, folder, fleet):
    user = unprivileged(folder)
    if user:
        (folder / "programs/fleet").mkdir(exist_ok=True)
        shutil.copy(PROGRAM, folder / "programs/fleet")
        if warpline("help", "ship", **user).returncode:
            pytest.skip("an unprivileged user cannot read DuckDB's library")
    fleet.mkdir(0o555)
    assert_fails(db, fleet, f"cannot write {fleet}/.ship: Permission denied", **user)

    fleet.chmod(0o755)
    os.chown(fleet, NOBODY if user else -1, -1)
    ship(db, fleet, "--until", str(ORIGIN), **user)
    edit(db, "UPDATE kernel_stat_rows SET calls = calls + 1")
    for host in (hosts := list(fleet.glob("kernel_stats/*/*"))):
        host.chmod(0o555)
    assert_fails(db, fleet, "Z.parquet: Permission denied", **user)
    no_room = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (100, 100))
    assert_fails(db, fleet, "File too large", preexec_fn=no_room, **user)

    for host in hosts:
        host.chmod(0o755)
    ship(db, fleet, **user)
    assert in_fleet(fleet, db, HISTORY) == on_node(db, HISTORY)


@needs_program
def test_a_damaged_file_is_named_and_holds_up_no_other(db, fleet):
    ship(db, fleet)
    damaged = min(fleet.glob("kernel_stats/*/*/*"))
    damaged.write_bytes(b"not Parquet at all")
    edit(db, "UPDATE gpu_usage_rows SET kernels = 99")
    result = warpline("ship", "--db", db, "--to", fleet)
    assert result.returncode == 1
    assert f"cannot update {damaged}" in result.stderr
    assert damaged.read_bytes() == b"not Parquet at all"
    assert in_fleet(fleet, db, "gpu_usage") == on_node(db, "gpu_usage")
