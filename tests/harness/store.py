"""What tests of retention and recovery share."""

import random
import sqlite3
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

from harness import wire
from harness.build import BUILD

SECOND = 10**9
CAP = 64 << 20
KERNELS_IN_A_CAP = 1_840_000  # with no calls, at 37 bytes each
SMALLEST = ("--max-size", "64M")


def recent():
    """A whole minute, about an hour ago."""
    return (time.time_ns() // (60 * SECOND) - 60) * 60 * SECOND


def play(collector, processes, kernels, *mode):
    command = [BUILD / "tests/load/load", collector.socket, str(processes), str(kernels), *mode]
    subprocess.run(command, check=True, timeout=300)


def labelled(first_ns, count, size):
    """A batch of NVTX ranges, each with a label of its own that begins with its time."""
    starts = range(first_ns, first_ns + count)
    return {
        "texts": [str(start).encode().ljust(size, b".") for start in starts],
        "nvtx_ranges": {"spans": wire.spans(starts), "name": range(1, count + 1)},
    }


def files_size(collector):
    return sum(Path(f"{collector.db}{part}").stat().st_size for part in ("", "-wal", "-shm"))


@contextmanager
def watching_size(collector):
    """Gives an object whose `peak` is the most that the files have been seen to take."""
    seen = SimpleNamespace(peak=0)
    done = threading.Event()

    def watch():
        while not done.wait(0.005):
            seen.peak = max(seen.peak, files_size(collector))

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield seen
    finally:
        done.set()
        thread.join()
    seen.peak = max(seen.peak, files_size(collector))


def open_transaction(collector):
    """A context in which a reader holds a transaction open."""
    reader = collector.connect()
    reader.execute("BEGIN")
    reader.execute("SELECT count(*) FROM processes").fetchall()
    return closing(reader)


def peak_memory(collector):
    fields = Path(f"/proc/{collector.process.pid}/status").read_text().split()
    return int(fields[fields.index("VmHWM:") + 1]) << 10


def status(collector):
    """All that `warpline status` prints."""
    command = [BUILD / "cli/warpline", "status", "--socket", collector.socket, "--format", "json"]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False).stdout


def assert_intact(trace):
    assert trace.column("PRAGMA integrity_check") == ["ok"]


def assert_conserved(trace, **views):
    """Each keyword is a category, with its view."""
    assert trace.rows("SELECT * FROM record_counts WHERE stored + lost + evicted != produced") == []
    for category, view in views.items():
        stored = "SELECT process_id, stored FROM record_counts WHERE category = ? AND stored > 0"
        counted = f"SELECT process_id, count(*) FROM {view} GROUP BY 1"
        assert dict(trace.rows(stored, category)) == dict(trace.rows(counted))


def assert_rollups_count(trace, kernels):
    assert trace.value("SELECT sum(calls) FROM kernel_stats") == kernels
    assert trace.value("SELECT sum(kernels) FROM gpu_usage") == kernels


def damage(path, table):
    """Overwrites the root page of a table, in a file whose WAL holds no later copy of it."""
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as db:
        (size,) = db.execute("PRAGMA page_size").fetchone()
        query = "SELECT rootpage FROM sqlite_master WHERE name = ?"
        page = 1 if table == "sqlite_master" else db.execute(query, [table]).fetchone()[0]
    header = 100 if page == 1 else 0
    with path.open("r+b") as file:
        file.seek((page - 1) * size + header)
        file.write(b"\xff" + random.Random(1).randbytes(size - header - 1))
