"""An export's memory does not grow with its rows. Run it with -s to see the figures."""

import re
import subprocess
import tempfile
import time
import zlib
from pathlib import Path

import pytest

from harness import store, wire
from harness.build import WARPLINE, clean_env
from harness.collector import Collector
from harness.trace import Trace

SIZES = (1_000_000, 10_000_000)
LABELS_IN_A_BATCH = 10_000
SLACK_KIB = 1024


def record(folder, rows):
    """45% kernels, 45% their calls, and 10% ranges with labels that all differ."""
    collector = Collector(folder).start("--max-size", "none")
    try:
        store.play(collector, 1, rows * 45 // 100)
        agent = wire.Agent(collector.socket)
        for first in range(0, rows // 10, LABELS_IN_A_BATCH):
            agent.send(**store.labelled(store.recent() + first, LABELS_IN_A_BATCH, 24))
            collector.sync()
        agent.close()
    finally:
        collector.stop()
    return collector.db


@pytest.fixture(scope="module")
def databases():
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        yield [record(Path(name), rows) for name, rows in zip((small, large), SIZES, strict=True)]


def peak_kib(*arguments):
    """From /proc, since the figure of getrusage starts from this process's own size."""
    job = subprocess.Popen([WARPLINE, "export", *arguments], env=clean_env())
    peak = 0
    while job.poll() is None:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{job.pid}/status").read_text())
        peak = int(found[1]) if found else peak
        time.sleep(0.005)
    assert job.returncode == 0
    return peak


def rows_of_nsys(path):
    tables = ("CUPTI_ACTIVITY_KIND_KERNEL", "CUPTI_ACTIVITY_KIND_RUNTIME", "NVTX_EVENTS")
    return sum(Trace(path).value(f"SELECT count(*) FROM {table}") for table in tables)


def rows_of_sqlite(path):
    return Trace(path).value("SELECT count(*) FROM timeline")


def rows_of_chrome(path):
    unzip, rows, rest = zlib.decompressobj(wbits=31), 0, b""
    with path.open("rb") as file:
        while piece := file.read(1 << 18):
            lines, _, rest = (rest + unzip.decompress(piece)).rpartition(b"\n")
            rows += lines.count(b'{"ph": "X"') + lines.count(b'{"ph": "b"')
    return rows


@pytest.mark.parametrize(
    ("format", "name", "count"),
    [
        ("sqlite", "out.db", rows_of_sqlite),
        ("nsys", "out.sqlite", rows_of_nsys),
        ("chrome", "out.json.gz", rows_of_chrome),
    ],
)
def test_peak_memory(databases, folder, format, name, count):
    peaks = []
    for db, rows in zip(databases, SIZES, strict=True):
        peaks.append(peak_kib("--db", db, "--format", format, "-o", folder / name))
        size = (folder / name).stat().st_size
        print(f"{format}: {rows} rows, {size / rows:.0f} bytes each, peak {peaks[-1]} KiB")
        assert count(folder / name) == rows
        (folder / name).unlink()
    assert 0 < peaks[1] <= peaks[0] + SLACK_KIB
