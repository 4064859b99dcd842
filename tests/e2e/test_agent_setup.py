"""The agent as a library: its symbols, its settings, and how it finds CUPTI."""

import os
import re
import shutil
import subprocess
import time

import pytest

from harness.build import AGENT
from harness.standin import PLAYJOB_BARE, STANDIN_CUPTI, play

ONE_KERNEL = "init\nkernel k\nlibrary"


def inspect(*command):
    return subprocess.run([*command, AGENT], check=True, capture_output=True, text=True).stdout


def kernels(collector):
    return collector.column("SELECT name FROM kernels")


def diagnostics(collector):
    return collector.column("SELECT message FROM diagnostics")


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


def test_the_job_label_comes_from_slurm(collector):
    play(collector, ONE_KERNEL, SLURM_JOB_ID=4711)
    assert collector.column("SELECT CAST(job AS TEXT) FROM processes") == ["4711"]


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
