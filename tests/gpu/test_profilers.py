"""The agent beside other profilers, and on other versions of CUPTI."""

import os
import sys

import pytest

from gpu import machine
from gpu.jobs import CASES, CLOCK_SLACK_NS, WORKLOADS, Job, injected, job_env
from harness.build import AGENT, WARPLINE

OUTSIDE = 200
INSIDE = 1000
OTHER_CUPTIS = [path for path in os.environ.get("OTHER_CUPTIS", "").split(":") if path]


each_framework = pytest.mark.parametrize(
    "framework",
    [
        pytest.param("torch", marks=machine.needs_torch),
        pytest.param("jax", marks=machine.needs_jax),
    ],
)


@each_framework
def test_two_runs_of_a_frameworks_profiler(traced, framework):
    command = [sys.executable, WORKLOADS / "profiled.py", framework]
    job = traced(framework, *command, XLA_PYTHON_CLIENT_PREALLOCATE="false")
    assert job.facts("profiler_saw") == [INSIDE, INSIDE]

    times = job.facts("phase_ns")
    phases = list(zip(times[::2], times[1::2], strict=True))
    gaps = job.rows("SELECT cause, start_ns, end_ns FROM losses ORDER BY start_ns")
    assert [cause for cause, _, _ in gaps] == ["other_profiler"] * 2
    for (_, start, end), before, after in zip(gaps, phases, phases[1:], strict=False):
        assert before[1] <= start < end <= after[0]

    query = """SELECT count(*), min(start_ns - launch_ns), max(end_ns), avg(duration_ns)
               FROM kernels WHERE launch_ns BETWEEN ? AND ?"""
    seen = [job.rows(query, *phase)[0] for phase in phases]
    print("least lead, and mean duration, in ns:", [(row[1], round(row[3])) for row in seen])
    for (count, lead, last_end, duration), (_, end) in zip(seen, phases, strict=True):
        assert count == OUTSIDE
        assert lead > -CLOCK_SLACK_NS and last_end < end + CLOCK_SLACK_NS
        assert duration == pytest.approx(seen[0][3], rel=0.2)
    assert job.value("SELECT count(*) - count(DISTINCT correlation_id) FROM api_calls") == 0
    assert job.rows("SELECT * FROM diagnostics") == []


@each_framework
def test_a_frameworks_profiler_in_standby(traced, framework):
    command = [sys.executable, WORKLOADS / "profiled.py", framework]
    job = traced(
        framework, *command, XLA_PYTHON_CLIENT_PREALLOCATE="false", WARPLINE_LEVEL="standby"
    )
    assert job.facts("profiler_saw") == [INSIDE, INSIDE]
    assert job.rows("SELECT * FROM timeline") == job.rows("SELECT * FROM diagnostics") == []


@machine.needs_nsys
def test_job_under_nsight_systems(collector, tmp_path):
    job = Job(tmp_path / "nsys.sqlite")
    options = ["--trace=cuda,nvtx", "--sample=none", "--cpuctxsw=none", "--export=sqlite"]
    command = [machine.nsys(), "profile", *options, "-o", tmp_path / "nsys", CASES, "kernels"]
    job.run(command, injected(collector))
    assert job.value("SELECT count(*) FROM CUPTI_ACTIVITY_KIND_KERNEL") == 3
    collector.sync()
    print("Warpline's diagnostics:", collector.column("SELECT message FROM diagnostics"))


@machine.needs_ncu
def test_nsight_compute_runs_as_usual_after_warpline_env(collector, tmp_path):
    def run(env, set_up=""):
        """ncu's status is printed, since it fails where it may not read the GPU's counters."""
        script = f'{set_up}ncu "$@"; echo "==PROF== status $?"'
        arguments = [WARPLINE, "--metrics", "launch__grid_size", CASES, "kernels"]
        return Job(tmp_path / "ncu.db").run(["sh", "-c", script, *arguments], env).output

    def gist(output):
        marks = ("hello", "Profiling", "launch__", "ERR", "status")
        return sorted(line for line in output.splitlines() if any(m in line for m in marks))

    env = injected(collector, NVTX_INJECTION64_PATH=AGENT)
    assert "unset CUDA_INJECTION64_PATH" in run(env)
    output = run(env, 'eval "$("$0" env)"; ')
    print(*gist(output), sep="\n")
    assert "fact ended_ns" in output
    assert gist(output) == gist(run(job_env()))


@pytest.mark.skipif(not OTHER_CUPTIS, reason="OTHER_CUPTIS names no other libcupti")
@pytest.mark.parametrize("cupti", OTHER_CUPTIS)
def test_other_cupti_gives_the_same_rows(traced, cupti):
    command = [CASES, "kernels", "copies", "threads", "graph", "nvtx", "managed"]
    usual, other = traced("usual", *command), traced("other", *command, WARPLINE_CUPTI=cupti)
    version = "SELECT cupti_version FROM processes"
    print(f"CUPTI {other.value(version)} against {usual.value(version)}")
    assert other.value(version) != usual.value(version)
    for query in [
        "SELECT name, grid_x, block_x, registers, graph_id IS NULL, launch_ns IS NULL FROM kernels",
        "SELECT kind, bytes, src_memory, dst_memory, gpu FROM memcpys",
        "SELECT DISTINCT side FROM um_faults",
        "SELECT DISTINCT kind FROM um_migrations",
        "SELECT bytes, memory FROM allocations",
    ]:
        assert sorted(other.rows(query)) == sorted(usual.rows(query)) != []
    other.assert_complete()
