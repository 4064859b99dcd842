"""`warpline pull`: what is in the file, and what a pull may cost collectord."""

import resource
import signal
import sqlite3
import subprocess
import time
from contextlib import ExitStack, closing

import pytest

from fuzz import seeds
from harness import wire
from harness.build import WARPLINE, clean_env
from harness.cli import assert_refused, warpline
from harness.trace import Trace, wait_until
from harness.wire import T0, Agent, kernels, spans

pytestmark = pytest.mark.sanitized

S = 10**9
DEVICES = [{"ordinal": n, "uuid": bytes([n + 1] * 16)} for n in range(2)]


def pull(collector, *arguments, **popen):
    output = collector.db.with_name("out") / "mine.db"
    output.parent.mkdir(exist_ok=True)
    output.unlink(missing_ok=True)
    result = warpline("pull", "--socket", collector.socket, "-o", output, *arguments, **popen)
    assert result.returncode == 0, result.stderr
    assert list(output.parent.iterdir()) == [output]
    return Trace(output)


def send_everything(collector, job, mark):
    """A row in every table of a batch. Each text holds the mark."""
    fields = seeds.notes(lambda: 1) | seeds.tables(lambda: 1)
    fields["texts"] = [b"%s%d" % (mark, n) for n in range(3)]
    fields["diagnostics"] = [{"time_ns": T0, "message": mark}]
    Agent(collector.socket, job=job, command=mark).finish(**fields)


def send_many(collector, count, job=b"big"):
    agent = Agent(collector.socket, job=job)
    for first in range(T0, T0 + count, 25_000):
        agent.send(**kernels(range(first, first + 25_000), b"k%d" % first))
    agent.finish()


def test_every_view_has_the_jobs_rows_and_no_others(collector):
    send_everything(collector, b"theirs", b"SECRET")
    send_everything(collector, b"mine", b"own")
    send_everything(collector, b"theirs", b"SECRET")
    mine = pull(collector, "--job", "mine")

    views = collector.column("SELECT name FROM sqlite_master WHERE type = 'view'")
    for view in set(views) - {"coverage", "gpu_samples"}:
        own = "" if view == "gpus" else "WHERE process_id = 2"
        expected = collector.rows(f"SELECT * FROM {view} {own}")
        assert expected, view
        assert sorted(mine.rows(f"SELECT * FROM {view}"), key=str) == sorted(expected, key=str), (
            view
        )
    # The batch also ends ranges and allocations that it never began.
    coverage = "SELECT * FROM coverage WHERE category NOT IN ('allocation', 'nvtx_range')"
    assert mine.rows(coverage) == collector.rows(coverage)
    assert b"SECRET" not in mine.db.read_bytes()
    assert mine.value("PRAGMA integrity_check") == "ok"
    assert mine.value("PRAGMA journal_mode") == "delete"
    assert warpline("sql", "--db", mine.db, "SELECT job FROM processes").stdout == "job\nmine\n"


def test_a_window_takes_what_overlaps_it(collector):
    starts, lengths = [T0 + n * S for n in range(6)], [9 * S, 0, S // 2, 0, S, 0]
    Agent(collector.socket).finish(
        time_ns=T0 + 9 * S,
        **kernels([]) | {"kernels": {"work": {"spans": spans(starts, lengths)}}},
        nvtx_ranges={"spans": spans(starts[:2]), "id": [1, 1], "open": [1, 0]},
        allocations={"spans": spans([T0] * 3), "address": [1, 2, 3]},
        releases={"rows": 2, "address": [1, 2], "time_ns": [T0 + S, T0 + 8 * S]},
    )
    Agent(collector.socket, started_ns=T0 + 5 * S).finish()
    mine = pull(collector, "--since", "2027-01-15T09:00:02.25+01:00", "--until", f"{T0 // S + 4}")

    assert mine.column("SELECT start_ns FROM kernels") == [starts[n] for n in (0, 2, 3, 4)]
    assert mine.rows("SELECT start_ns, end_ns FROM nvtx_ranges") == [(T0, None)]
    assert mine.rows("SELECT address, end_ns FROM allocations") == [(2, T0 + 8 * S), (3, None)]
    assert mine.column("SELECT process_id FROM processes") == [1]
    assert mine.rows("SELECT stored, evicted FROM record_counts WHERE category = 'kernel'") == [
        (4, 2)
    ]


def test_since_a_while_ago(collector):
    now = time.time_ns()
    hour_ago = now - 3600 * S
    Agent(collector.socket, started_ns=hour_ago).finish(time_ns=now, **kernels([hour_ago, now]))
    assert pull(collector, "--since", "10m").column("SELECT start_ns FROM kernels") == [now]
    assert pull(collector, "--until", "10m").column("SELECT start_ns FROM kernels") == [hour_ago]


def test_one_gpu(collector):
    def work(*origins):
        return kernels([]) | {
            "devices": DEVICES,
            "origins": {"rows": len(origins), "device": origins},
            "kernels": {
                "work": {"spans": spans([T0] * len(origins)), "origin": range(len(origins))}
            },
            "nvtx_ranges": {"spans": spans([T0])},
        }

    Agent(collector.socket).finish(**work(1, 2))
    Agent(collector.socket).finish(**work(2))
    mine = pull(collector, "--gpu", "0")
    assert mine.rows("SELECT category, process_id, gpu FROM timeline") == [
        ("kernel", 1, 0),
        ("nvtx_range", 1, None),
    ]
    assert mine.column("SELECT gpu FROM gpus") == [0]
    assert mine.column("SELECT process_id FROM processes") == [1]


def test_many_pieces(collector):
    send_many(collector, 50_000, b"other")
    send_many(collector, 100_000)
    query = """SELECT name, count(*), sum(start_ns % 1000000) FROM kernels
               WHERE process_id = 2 GROUP BY 1"""
    mine = pull(collector, "--job", "big")
    assert mine.rows(query) == collector.rows(query)
    assert mine.value("SELECT count(*) FROM kernels") == 100_000


def stalled_pull(collector):
    """A pull that has begun, and whose asker takes no more."""
    connection = wire.request(collector.socket, pull={"schema_version": 1})
    while (reply := connection.receive()).piece.table != "kernel_rows":
        assert reply.HasField("piece"), reply
    return connection


def test_stalled_pulls_hold_no_transaction_and_are_limited(collector, folder):
    send_many(collector, 100_000)
    with ExitStack() as stack:
        first, _ = (stack.enter_context(stalled_pull(collector)) for _ in range(2))
        arguments = ["pull", "--socket", collector.socket, "-o", folder / "mine.db"]
        assert "too many pulls at once (the limit is 8, and 2" in warpline(*arguments).stderr

        Agent(collector.socket).finish(**kernels([T0]))
        with closing(sqlite3.connect(collector.db, timeout=30)) as db:
            wait_until(
                lambda: db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0,
                "a checkpoint that no reader holds up",
            )
        first.close()
        wait_until(lambda: warpline(*arguments).returncode == 0, "a free slot")
        collector.stop()


@pytest.mark.parametrize("table", ["texts", "symbols", "shapes", "origins", "callers"])
def test_an_id_that_a_pull_has_seen_never_comes_to_mean_something_else(collector, table):
    send_everything(collector, b"mine", b"own")
    collector.stop()
    highest = collector.value(f"SELECT max(id) FROM {table}")
    with closing(sqlite3.connect(collector.db)) as db, db:
        db.execute(f"DELETE FROM {table}")  # as retention does
    send_everything(collector.start(), b"theirs", b"SECRET")
    assert collector.value(f"SELECT min(id) FROM {table}") > highest


def test_an_asker_who_takes_nothing_is_dropped(idle_collector):
    collector = idle_collector.start("--hello-timeout", "1s")
    send_many(collector, 100_000)
    with stalled_pull(collector), stalled_pull(collector):
        arguments = ["pull", "--socket", collector.socket, "-o", collector.db.with_name("mine.db")]
        wait_until(lambda: warpline(*arguments).returncode == 0, "a free slot")


def test_a_failed_pull_leaves_no_file(collector, folder):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))

    send_many(collector, 100_000)
    out = folder / "out"
    out.mkdir()
    arguments = ["pull", "--socket", collector.socket]
    assert_refused(out, arguments, "cannot write the new database", preexec_fn=limit_files)

    collector.process.send_signal(signal.SIGSTOP)
    with subprocess.Popen([WARPLINE, *arguments], cwd=out, env=clean_env()) as process:
        wait_until(lambda: any(f.stat().st_size for f in out.glob(".warpline-*")), "the new file")
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert list(out.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--job", "' OR 1 --"], 1, "no process of yours"),
        (["--gpu", "7"], 1, "no process of yours"),
        (["--job", "j" * 1025], 1, "at most 1024 bytes"),
        (["-o", "taken.db"], 1, "taken.db already exists"),
        (["-o", "missing/mine.db"], 1, "No such file or directory"),
        (["--socket", "absent"], 1, "cannot reach collectord"),
        (["--gpu", "-1"], 2, "--gpu takes"),
        (["--since", "2026-02-30"], 2, "--since takes a time such as"),
        (["--since", "1m", "--until", "2m"], 2, "--since is later than --until"),
    ],
)
def test_refusals(collector, folder, arguments, status, cause):
    Agent(collector.socket).finish(**kernels([T0]))
    out = folder / "out"
    out.mkdir()
    (out / "taken.db").write_text("keep me")
    assert_refused(out, ["pull", "--socket", collector.socket, *arguments], cause, status)


def test_another_schema_is_refused(collector):
    with wire.request(collector.socket, pull={"schema_version": 9}) as connection:
        assert "writes schema 9" in connection.receive().error


@pytest.mark.parametrize(
    "name", ["é 数.db", "a?mode=ro", "a#b", "100%41.db", "file:a", "\udcff.db"]
)
def test_any_file_name_is_written_read_and_pulled_to(idle_collector, folder, name):
    home = folder / name
    home.mkdir()
    idle_collector.db = home / name
    Agent(idle_collector.start().socket).finish(**kernels([T0]))
    pulled = warpline("pull", "--socket", idle_collector.socket, "-o", f"{name}2", cwd=home)
    assert pulled.returncode == 0, pulled.stderr

    for db in (name, f"{name}2", home / name):
        read = warpline("sql", "--db", db, "SELECT name FROM kernels", cwd=home)
        assert read.stdout.split() == ["name", "step"], read.stderr
    assert set(home.iterdir()) == {home / f"{name}{end}" for end in ("", "-wal", "-shm", "2")}
