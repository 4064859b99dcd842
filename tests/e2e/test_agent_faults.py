"""Whatever fails, the job runs as it would untraced, and the trace says what is missing."""

import itertools
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.build import clean_env
from harness.standin import (
    LOSSES,
    PLAYJOB_BARE,
    STARVE,
    Job,
    check_ended_well,
    diagnostics,
    kernel_counts,
    run,
    states,
)

WORK = "init\nalloc 0x1000\npush step\nkernel k\nmemcpy d2h\nsync\npop\necho result\nexit 7"
STOPPED = "tracing has stopped; the job goes on"
GAP = ("cupti_dropped", None, None)
SWEEP_WIDTH = 8


def run_unharmed(env, script=WORK, **options):
    job = run(env, script, status=7, **options)
    assert [line for line in job.output[:-1] if line != "starved"] == ["result"]
    assert job.stderr == ""
    assert job.counts["errno_changes"] == 0
    return job


def sweep(attempt):
    """Calls attempt(1), attempt(2)... until one meets no fault. Returns how many did meet one."""
    with ThreadPoolExecutor(SWEEP_WIDTH) as pool:
        for first in itertools.count(1, 4 * SWEEP_WIDTH):
            met = list(pool.map(attempt, range(first, first + 4 * SWEEP_WIDTH)))
            if not all(met):
                return first - 1 + met.index(False)


def outcomes(collector):
    """By job label: (state, whether the trace of WORK is whole, its losses, its diagnostics)."""
    collector.sync()

    def by_process(view, column="count(*)", where="1"):
        query = f"SELECT process_id, {column} FROM {view} WHERE {where} GROUP BY 1"
        return dict(collector.rows(query))

    launched = "launch_ns NOT NULL AND gpu NOT NULL"
    parts = [by_process(view, where=launched) for view in ("kernels", "memcpys")]
    parts += [by_process("allocations"), by_process("nvtx_ranges", where="end_ns NOT NULL")]
    calls, losses = by_process("api_calls"), by_process("losses")
    messages = by_process("diagnostics", "group_concat(message, ' | ')")
    return {
        int(label): (
            state,
            all(part.get(key) == 1 for part in parts) and calls.get(key) == 4,
            losses.get(key, 0),
            messages.get(key, ""),
        )
        for key, label, state in collector.rows("SELECT process_id, job, state FROM processes")
    }


def test_each_cupti_call_may_fail(collector):
    def attempt(nth):
        job = run_unharmed(collector.job_env(WARPLINE_JOB=nth), f"fail nth={nth}\n{WORK}")
        return job.counts["failed_calls"] > 0

    failures = sweep(attempt)
    assert failures > 1000
    results = outcomes(collector)
    for nth in range(1, failures + 1):
        state, whole, losses, said = results[nth]
        assert state == "exited", nth
        assert whole or (losses and "CUPTI_ERROR_UNKNOWN" in said), (nth, said)
        assert said.count("failed with") <= 1, (nth, said)
    assert results[failures + 1] == ("exited", True, 0, "")


def test_every_cupti_call_may_fail_at_once(collector):
    with Job(collector.job_env()) as job:
        job.do("init\nkernel before")
        collector.wait_for("SELECT count(*) FROM kernels")
        job.do("fail")
        collector.wait_for("SELECT count(*) FROM diagnostics WHERE message = ?", STOPPED)
        job.finish("kernel after repeat=1000")
    collector.sync()
    assert states(collector) == ["exited"]
    assert kernel_counts(collector) == {"before": 1}
    assert collector.rows(LOSSES) == [GAP]


def test_each_allocation_may_fail(collector):
    def attempt(nth):
        env = collector.job_env(LD_PRELOAD=STARVE, STARVE_MEMORY=nth, WARPLINE_JOB=nth)
        return "starved" in run_unharmed(env).output

    assert sweep(attempt) > 40
    results = outcomes(collector)
    # With no memory for its first batch, the agent never connects.
    assert sorted(results) == list(range(min(results), max(results) + 1))
    for nth, (state, whole, losses, said) in results.items():
        assert state == "exited", nth
        assert whole or losses or said, nth


def test_memory_may_run_out_for_good(collector):
    def attempt(nth):
        env = collector.job_env(LD_PRELOAD=STARVE, STARVE_MEMORY=f"{nth}+", WARPLINE_JOB=nth)
        return "starved" in run_unharmed(env).output

    assert sweep(attempt) > 40
    for nth, (state, whole, losses, _) in outcomes(collector).items():
        assert whole or losses or state != "exited", nth


def test_with_no_thread_at_all_the_log_says_so(collector):
    env = collector.job_env(LD_PRELOAD=STARVE, STARVE_THREADS="1+")
    assert run_unharmed(env).counts["cupti_calls"] == 0
    assert "no thread" in run(env | {"WARPLINE_LOG": "warn"}, "init").stderr


def test_with_one_thread_a_diagnostic_says_so(collector):
    job = run_unharmed(collector.job_env(LD_PRELOAD=STARVE, STARVE_THREADS=2))
    check_ended_well(collector, job)
    assert diagnostics(collector) == ["cannot start a thread, so nothing is traced"]
    assert collector.rows(LOSSES) == [("agent_full", None, None)]


@pytest.mark.parametrize("name", ["absent.sock", "a-file", pytest.param("x" * 200, id="long")])
def test_no_collectord(idle_collector, folder, name):
    (folder / "a-file").write_text("kept")
    env = idle_collector.job_env(WARPLINE_SOCKET=folder / name)
    run_unharmed(env)
    assert "no connection to collectord" in run(env | {"WARPLINE_LOG": "warn"}, "init").stderr
    assert (folder / "a-file").read_text() == "kept"


def check_never_traced(collector, job, cause):
    check_ended_well(collector, job)
    why, stopped = diagnostics(collector)
    assert cause in why and stopped == STOPPED
    assert collector.rows(LOSSES) == [GAP]
    assert collector.rows("SELECT * FROM kernels") == []


def test_no_libcupti(collector, folder):
    for major in (12, 13):  # empty files end the loader's search before it finds the machine's
        (folder / f"libcupti.so.{major}").touch()
    nowhere = dict.fromkeys(["LD_LIBRARY_PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME"], folder)
    job = run_unharmed(collector.job_env(**nowhere), program=PLAYJOB_BARE)
    check_never_traced(collector, job, "found no libcupti")


@pytest.mark.parametrize("version", [17, 140000])
def test_a_libcupti_too_old_or_too_new(collector, version):
    job = run_unharmed(collector.job_env(), f"version {version}\n{WORK}")
    check_never_traced(collector, job, f"API version {version}")
    assert job.counts["cupti_calls"] == 1


def test_a_library_that_is_not_cupti(collector):
    job = run_unharmed(collector.job_env(WARPLINE_CUPTI="libm.so.6"))
    check_never_traced(collector, job, "libm.so.6 is not a usable libcupti")


@pytest.mark.sanitized
def test_after_its_fatal_error_cupti_is_left_alone(collector):
    with Job(collector.job_env()) as job:
        job.do("init\nkernel before")
        collector.wait_for("SELECT count(*) FROM kernels")
        job.do("fatal")
        collector.wait_for("SELECT count(*) FROM diagnostics WHERE message = ?", STOPPED)
        job.do("counts")
        calls = job.counts["cupti_calls"]
        job.finish("kernel after stream=9")
    check_ended_well(collector, job)
    assert job.counts["cupti_calls"] == calls
    assert "a scripted fatal error" in diagnostics(collector)[0]
    assert collector.rows(LOSSES) == [GAP]


def signal_set(task, field):
    """Leaves out the two signals that glibc keeps for its threads."""
    mask = int(re.search(rf"{field}:\s*(\w+)", (task / "status").read_text())[1], 16)
    return {number for number in signal.valid_signals() if mask >> (number - 1) & 1}


def test_signals_are_the_jobs_alone(collector):
    with Job(clean_env()) as plain, Job(collector.job_env()) as traced:
        for job in (plain, traced):
            job.do("init\nkernel k")
        collector.wait_for("SELECT count(*) FROM kernels")
        plain_task, traced_task = (Path(f"/proc/{job.pid}") for job in (plain, traced))
        for field in ("SigCgt", "SigIgn", "SigBlk"):
            assert signal_set(traced_task, field) == signal_set(plain_task, field)

        unblocked = {
            name: signal.valid_signals() - signal_set(task, "SigBlk")
            for task in traced_task.glob("task/*")
            if (name := (task / "comm").read_text().strip()).startswith("warpline")
        }
        unblockable = {signal.SIGKILL, signal.SIGSTOP}
        assert unblocked == {"warpline-pump": unblockable, "warpline-tracer": unblockable}
        traced.finish(f"kill {signal.SIGTERM:d}", status=-signal.SIGTERM)
