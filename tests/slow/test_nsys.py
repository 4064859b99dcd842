"""The real `nsys` reads an export. NSYS names the program; otherwise it is fetched into .deps/."""

import csv
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import conda
from harness.build import ROOT
from harness.exported import PAGE, export, plant_job
from harness.planted import Node
from harness.trace import Trace

VERSION = "2025.3.1"
RULES = (
    "cuda_memcpy_async",
    "cuda_memcpy_sync",
    "cuda_memset_sync",
    "cuda_api_sync",
    "gpu_gaps",
    "gpu_time_util",
)
STEPS, RANKS = 5, 4


def find_nsys():
    prefix = ROOT / f".deps/nsight-compute-{VERSION}"
    conda.fetch(prefix, "--no-deps", f"nsight-compute={VERSION}")
    return next(prefix.glob("*/host/target-linux-*/nsys"), None)


@pytest.fixture(scope="module")
def nsys():
    program = os.environ.get("NSYS") or find_nsys()
    if not program:
        pytest.skip("there is no nsys; install micromamba or set NSYS")
    return Path(shutil.which(program) or program).resolve()


@pytest.fixture(scope="module")
def job(nsys, tmp_path_factory):
    """Two nodes whose pids are the same."""
    folder = tmp_path_factory.mktemp("n")
    nodes = [plant_job(folder / f"node{rank}", STEPS, first_rank=rank) for rank in (0, 2)]
    inputs = [word for node in nodes for word in ("--db", node.db)]
    export(folder / "job.sqlite", "--format", "nsys", *inputs)
    export(folder / "job.db", *inputs)
    trace = Trace(folder / "job.db")

    def run(*arguments):
        """nsys exits 0 whatever happens, so its words are checked."""
        command = [nsys, *arguments, "--format", "csv:mem=B", folder / "job.sqlite"]
        output = subprocess.check_output(command, text=True, stderr=subprocess.STDOUT, timeout=300)
        assert not re.search("ERROR|SKIPPED|Traceback", output), output
        return output

    def rows(*arguments):
        lines = run(*arguments).splitlines()
        heading = next(i for i, line in enumerate(lines) if re.search(r"\S,\S", line))
        return list(csv.DictReader(lines[heading:]))

    return SimpleNamespace(
        run=run, rows=rows, trace=trace, report=lambda *words: Node.report(trace, *words)
    )


def totals(rows, key, *columns):
    assert rows
    return {row[key]: tuple(float(row[column]) for column in columns) for row in rows}


def test_every_report_of_cuda_nvtx_and_unified_memory_runs(nsys, job):
    names = [path.stem for path in (nsys.parent / "reports").glob("*.py")]
    names = [name for name in names if name.startswith(("cuda_", "nvtx_", "um_"))]
    names += ["cuda_gpu_kern_sum:nvtx-name:base", "cuda_gpu_kern_sum:mangled"]
    assert len(names) >= 20
    for name in names:
        assert job.rows("stats", "--report", name), name


def test_kernels(job):
    theirs = job.rows("stats", "--report", "cuda_gpu_kern_sum")
    assert totals(theirs, "Name", "Instances", "Total Time (ns)") == totals(
        job.report("kernels"), "name", "calls", "total_ns"
    )


def test_calls(job):
    theirs = job.rows("stats", "--report", "cuda_api_sum")
    assert totals(theirs, "Name", "Num Calls", "Total Time (ns)") == totals(
        job.report("api"), "name", "calls", "total_ns"
    )


@pytest.mark.parametrize(
    ("report", "total", "column"),
    [("mem_time_sum", "Total Time (ns)", "duration_ns"), ("mem_size_sum", "Total (B)", "bytes")],
)
def test_memory(job, report, total, column):
    sources = {
        "[CUDA memcpy Host-to-Device]": "memcpys",
        "[CUDA memset]": "memsets",
        "[CUDA memcpy Unified Host-to-Device]": "um_migrations WHERE kind = 'H2D'",
        "[CUDA memcpy Unified Device-to-Host]": "um_migrations WHERE kind = 'D2H'",
    }
    theirs = job.rows("stats", "--report", f"cuda_gpu_{report}")
    assert totals(theirs, "Operation", "Count", total) == {
        name: job.trace.rows(f"SELECT count(*), sum({column}) FROM {source}")[0]
        for name, source in sources.items()
    }


def test_ranges(job):
    ours = job.trace.rows(
        """SELECT printf('%s:%s', domain, name), count(*), sum(duration_ns) FROM nvtx_ranges
           WHERE kind != 'mark' GROUP BY 1"""
    )
    theirs = job.rows("stats", "--report", "nvtx_sum")
    assert totals(theirs, "Range", "Instances", "Total Time (ns)") == {
        n: (c, t) for n, c, t in ours
    }


def test_unified_memory(job):
    (theirs,) = job.rows("stats", "--report", "um_total_sum")
    ours = job.trace.column("SELECT sum(bytes) FROM um_migrations GROUP BY kind ORDER BY kind DESC")
    ours += job.trace.column("SELECT sum(fault_groups) FROM um_faults GROUP BY side ORDER BY side")
    assert [float(value) for value in list(theirs.values())[:4]] == ours
    assert int(theirs["Minimum Virtual Address"], 16) == PAGE


def test_each_kernel_finds_the_call_of_its_own_process(job):
    theirs = job.rows("stats", "--report", "cuda_kern_exec_trace")
    assert list(Counter(row["PID"] for row in theirs).values()) == [2 * STEPS] * RANKS


def test_the_rules_find_what_was_planted_once(job):
    assert job.run("analyze", "--rule", ",".join(RULES)).count("Processing") == len(RULES)
    for rule in ("cuda_memcpy_async", "cuda_api_sync"):
        found = job.rows("analyze", "--rule", rule)
        assert list(Counter(row["PID"] for row in found).values()) == [STEPS] * RANKS
