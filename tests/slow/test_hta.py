"""Holistic Trace Analysis reads an export of two ranks.

HTA_PATH names a folder that holds it and what it imports; otherwise pip fetches them into .deps/.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness.build import ROOT
from harness.exported import export, plant_job
from harness.planted import US

VERSION = "0.5.0"
NEEDS = ("numpy<2", "pandas<2.3", "networkx", "plotly", "pydot", "psutil", "pyyaml")
PIDS = (100, 101)  # by rank
ANALYSIS = """
import json, sys
from hta.trace_analysis import TraceAnalysis

analysis = TraceAnalysis(trace_dir=sys.argv[1])
launches = analysis.get_cuda_kernel_launch_stats(
    [0, 1], include_memory_events=False, visualize=False
)
frames = {
    "time": analysis.get_temporal_breakdown(visualize=False),
    "kernels": analysis.get_gpu_kernel_breakdown(visualize=False, duration_ratio=1)[1],
    "overlap": analysis.get_comm_comp_overlap(visualize=False),
} | {f"launches {rank}": frame for rank, frame in launches.items()}
print(json.dumps({key: frame.to_dict("records") for key, frame in frames.items()}))
"""


def fetch(folder):
    """It asks for JupyterLab, which it does not import."""
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder]
    for words in (NEEDS, ("--no-deps", f"HolisticTraceAnalysis=={VERSION}")):
        if subprocess.run([*pip, *words]).returncode != 0:
            shutil.rmtree(folder, ignore_errors=True)
            return


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    packages = Path(os.environ.get("HTA_PATH") or ROOT / f".deps/hta-{VERSION}")
    if not packages.exists() and "HTA_PATH" not in os.environ:
        fetch(packages)
    if not (packages / "hta").exists():
        pytest.skip(f"{packages} has no Holistic Trace Analysis; install pip or set HTA_PATH")
    node = plant_job(tmp_path_factory.mktemp("n"), steps=20, pids=PIDS)
    traces = tmp_path_factory.mktemp("traces")
    export(traces / "rank{rank}.json.gz", "--db", node.db)
    output = subprocess.check_output(
        [sys.executable, "-c", ANALYSIS, traces], env=os.environ | {"PYTHONPATH": str(packages)}
    )
    return SimpleNamespace(report=node.report, found=json.loads(output.splitlines()[-1]))


def of_rank(job, table, rank):
    return [row for row in job.found[table] if row["rank"] == rank]


@pytest.mark.parametrize("rank", [0, 1])
def test_temporal_breakdown(job, rank):
    (theirs,) = of_rank(job, "time", rank)
    (ours,) = job.report("summary", "--by", "process", "--pid", PIDS[rank])
    parts = ("kernel", "idle", "compute", "non_compute")
    assert [theirs[f"{part}_time(us)"] * US for part in parts] == [
        ours["span_ns"],
        ours["idle_ns"],
        ours["compute_ns"],
        ours["collectives_ns"] + ours["copies_ns"],
    ]


@pytest.mark.parametrize("rank", [0, 1])
def test_kernel_breakdown(job, rank):
    theirs = {row["name"]: row["sum (us)"] * US for row in of_rank(job, "kernels", rank)}
    ours = {row["name"]: row["total_ns"] for row in job.report("kernels", "--pid", PIDS[rank])}
    (summary,) = job.report("summary", "--by", "process", "--pid", PIDS[rank])
    copies = theirs.pop("Memcpy HtoD (Pageable -> Device)") + theirs.pop("Memset (Device)")
    assert len(ours) == 2 and theirs == ours
    assert copies == summary["copies_ns"]


@pytest.mark.parametrize("rank", [0, 1])
def test_launch_breakdown(job, rank):
    theirs = job.found[f"launches {rank}"]
    ours = job.report("launches", "--by", "kernel", "--pid", PIDS[rank])
    assert len(theirs) == sum(row["launches"] for row in ours) == 40
    parts = {"cpu_duration": "call_ns", "launch_delay": "queue_ns", "gpu_duration": "run_ns"}
    assert {part: sum(row[part] for row in theirs) * US for part in parts} == {
        part: sum(row[mean] * row["launches"] for row in ours) for part, mean in parts.items()
    }


@pytest.mark.parametrize("rank", [0, 1])
def test_overlap(job, rank):
    (theirs,) = of_rank(job, "overlap", rank)
    (ours,) = job.report("overlap", "--pid", PIDS[rank])
    hidden = 100 * ours["hidden_ns"] / ours["nccl_ns"]
    assert theirs["comp_comm_overlap_pctg"] == pytest.approx(hidden, abs=0.01)
