"""The agent as a library: its symbols, its settings, and how it finds CUPTI."""

import os
import re
import shutil
import subprocess
import sys
import time

import pytest

from harness.build import AGENT
from harness.standin import PLAYJOB_BARE, STANDIN_CUPTI, diagnostics, play

ONE_KERNEL = "init\nkernel k\nlibrary"


def inspect(*command):
    return subprocess.run([*command, AGENT], check=True, capture_output=True, text=True).stdout


def kernels(collector):
    return collector.column("SELECT name FROM kernels")


@pytest.fixture
def cupti_copy(folder):
    (folder / "lib").mkdir()
    return shutil.copy(STANDIN_CUPTI, folder / "lib")


def test_only_the_injection_entry_points_are_exported():
    symbols = inspect("nm", "--dynamic", "--defined-only", "--format=just-symbols").split()
    assert sorted(symbols) == ["InitializeInjection", "InitializeInjectionNvtx2"]


def test_only_libc_is_needed():
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", inspect("readelf", "--dynamic"))
    parts_of_libc = ("libpthread.", "libdl.", "ld-linux")
    assert [name for name in needed if not name.startswith(parts_of_libc)] == ["libc.so.6"]


def test_process_row(collector):
    before = time.time_ns()
    job = play(collector, ONE_KERNEL, WARPLINE_JOB="night run's 1")
    [(pid, uid, command, label, started, ended)] = collector.rows(
        "SELECT pid, uid, command, job, started_ns, ended_ns FROM processes"
    )
    assert (pid, uid, label) == (job.pid, os.getuid(), "night run's 1")
    assert "playjob" in command
    assert started <= collector.value("SELECT start_ns FROM kernels") <= ended
    assert before < ended < time.time_ns()


@pytest.mark.parametrize(
    ("variables", "labels"),
    [
        ({}, (None, None)),
        ({"SLURM_JOB_ID": 4711, "SLURM_PROCID": 0}, ("4711", 0)),
        ({"SLURM_JOB_ID": 4711, "WARPLINE_JOB": "mine", "SLURM_PROCID": 1, "RANK": 9}, ("mine", 9)),
        ({"KUBERNETES_SERVICE_HOST": "set", "HOSTNAME": "pod-3"}, ("pod-3", None)),
        ({"TORCHELASTIC_RUN_ID": "none", "PMIX_NAMESPACE": "mpi", "PMIX_RANK": 2}, ("mpi", 2)),
        ({"RANK": "first"}, (None, None)),
    ],
)
def test_job_and_rank(collector, variables, labels):
    outside = {"KUBERNETES_SERVICE_HOST": "", "RANK": ""}
    play(collector, ONE_KERNEL, **outside | variables)
    assert collector.rows("SELECT CAST(job AS TEXT), rank FROM processes") == [labels]


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (["-u", "./train.py"], "train.py"),
        (["-W", "ignore", "-um", "train"], "-m train"),
        (["-c", "import train # hunter2"], "-c"),
    ],
)
def test_the_command_holds_no_secret(collector, folder, arguments, shown):
    (folder / "train.py").write_text(f"import ctypes; ctypes.CDLL('{AGENT}').InitializeInjection()")
    env = collector.job_env(WARPLINE_LEVEL="standby", API_KEY="hunter2")
    subprocess.run([sys.executable, *arguments, "--key=hunter2"], env=env, cwd=folder, check=True)
    collector.sync()
    python = os.path.basename(os.path.realpath(sys.executable))
    assert collector.column("SELECT command FROM processes") == [f"{python} {shown}"]
    assert not any(b"hunter2" in path.read_bytes() for path in folder.glob("trace.db*"))


@pytest.mark.parametrize("name", ["WARPLINE_LEVEL", "WARPLINE_GRAPHS", "WARPLINE_LOG"])
def test_a_bad_setting_gives_the_default_and_a_diagnostic(collector, name):
    play(collector, "init\ncapture 1\nkernel k\ninstantiate\nlaunch 1", **{name: "verbose"})
    [message] = diagnostics(collector)
    assert name in message and "verbose" in message
    assert collector.column("SELECT level FROM level_changes") == ["calls"]
    assert kernels(collector) == ["k"]


def test_the_mapped_cupti_wins_over_the_search(collector, cupti_copy):
    job = play(collector, ONE_KERNEL, LD_PRELOAD=cupti_copy, LD_LIBRARY_PATH=STANDIN_CUPTI.parent)
    assert job.said("library") == [cupti_copy]
    assert kernels(collector) == ["k"]


@pytest.mark.parametrize("name", ["WARPLINE_CUPTI", "LD_LIBRARY_PATH"])
def test_a_job_with_no_cupti_is_given_one(collector, cupti_copy, name):
    value = cupti_copy if name == "WARPLINE_CUPTI" else os.path.dirname(cupti_copy)
    job = play(collector, ONE_KERNEL, PLAYJOB_BARE, **{name: value})
    assert job.said("library") == [cupti_copy]
    assert kernels(collector) == ["k"]


def test_a_wrong_cupti_path_is_named_in_a_diagnostic(collector, folder):
    missing = folder / "libcupti.so.13"
    play(collector, ONE_KERNEL, WARPLINE_CUPTI=missing)
    assert any(str(missing) in message for message in diagnostics(collector))


def test_without_unified_memory_the_rest_is_traced(collector):
    play(collector, "fail cuptiActivityConfigureUnifiedMemoryCounter error=28\n" + ONE_KERNEL)
    [message] = diagnostics(collector)
    assert "CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED" in message
    assert kernels(collector) == ["k"]
