"""Another profiler gets CUPTI when it asks, and the agent goes on when it is done."""

import subprocess
import time

import pytest

from harness.build import WARPLINE
from harness.standin import LOSSES, Job, diagnostics, kernel_counts, run, states
from harness.trace import wait_until

SAW_ALL = "kernels=100 callbacks=200"
GAP = ("other_profiler", None, None)
CLOCK_ERROR_NS = 2_000_000


def visit(start="linked", stop="unsubscribe"):
    return f"guest_start {start}\nkernel guests repeat=100\nsync\nguest_stop {stop}"


def await_return(collector, job, name):
    def probe():
        job.do(f"kernel {name}")
        return collector.value("SELECT count(launch_ns) FROM kernels WHERE name = ?", name)

    wait_until(probe, "the agent to record again")


@pytest.mark.parametrize(
    ("start", "stop"),
    [
        pytest.param("linked", "keep", marks=pytest.mark.sanitized),
        ("linked", "unsubscribe"),
        ("linked", "finalize"),
        ("dlsym", "unsubscribe"),
        pytest.param("dlsym", "finalize", marks=pytest.mark.sanitized),
    ],
)
def test_two_visits(collector, start, stop):
    visits, windows = [], []
    with Job(collector.job_env()) as job:
        job.do("init\nkernel before repeat=10\nsync")
        for number in range(2):
            began = time.time_ns()
            job.do(visit(start, stop))
            visits.append((began, time.time_ns()))
            await_return(collector, job, f"probe{number}")
            began = time.time_ns()
            job.do(f"kernel after{number} dur=1ms repeat=10\num h2d\nsync")
            windows.append((began, time.time_ns()))
        job.finish()
    collector.sync()
    assert job.stderr == "" and job.counts["errno_changes"] == 0
    assert set(job.said("guest_subscribed")) == {"0"}
    assert job.said("guest_saw") == [SAW_ALL] * 2
    assert states(collector) == ["exited"]
    assert diagnostics(collector) == []

    counts = kernel_counts(collector)
    assert counts["before"] == 10 and "guests" not in counts
    assert sum(counts.values()) + 200 == job.counts["kernel"]
    assert collector.value("SELECT count(*) FROM um_migrations") == 2
    assert collector.value("SELECT count(*) = count(DISTINCT correlation_id) FROM kernels")
    for number, (began, ended) in enumerate(windows):
        rows = collector.rows(
            "SELECT launch_ns, start_ns, end_ns FROM kernels WHERE name = ?", f"after{number}"
        )
        assert len(rows) == 10
        for launch_ns, start_ns, end_ns in rows:
            assert began <= launch_ns < start_ns + CLOCK_ERROR_NS
            assert end_ns < ended + CLOCK_ERROR_NS
            assert end_ns - start_ns == pytest.approx(10**6, rel=0.01)

    assert GAP in collector.rows(LOSSES)
    gaps = """SELECT count(*) FROM losses
              WHERE cause = 'other_profiler' AND ? BETWEEN start_ns AND end_ns"""
    assert all(collector.value(gaps, ended) for _, ended in visits)
    assert not any(collector.value(gaps, ended) for _, ended in windows)


def test_work_in_flight_when_a_guest_comes_is_a_counted_loss(collector):
    job = run(collector.job_env(), f"init\nkernel running hold=1 stream=9\n{visit()}")
    collector.sync()
    assert job.said("guest_saw") == [SAW_ALL]
    assert collector.rows(LOSSES) == [("invalid_time", "kernel", 1), GAP]


def test_the_job_may_exit_during_a_visit(collector):
    run(collector.job_env(), "init\nkernel before\nsync\nguest_start\nkernel guests")
    collector.sync()
    assert states(collector) == ["exited"]
    assert kernel_counts(collector) == {"before": 1}
    assert collector.rows(LOSSES) == [GAP]


def test_a_clock_left_behind_during_standby_is_followed(collector):
    with Job(collector.job_env(WARPLINE_LEVEL="standby")) as job:
        job.do(f"init\n{visit()}")
        collector.wait_for("SELECT count(*) FROM level_changes")
        set_level = [WARPLINE, "set", "calls", "--pid", str(job.pid), "--socket", collector.socket]
        subprocess.run(set_level, check=True)
        collector.wait_for("SELECT count(*) = 2 FROM level_changes")
        began = time.time_ns()
        job.finish("kernel after")
    collector.sync()
    assert job.said("guest_saw") == [SAW_ALL]
    assert collector.rows(LOSSES) == []
    start_ns = collector.value("SELECT start_ns FROM kernels")
    assert began - CLOCK_ERROR_NS < start_ns < time.time_ns()


def test_a_guest_with_buffers_of_its_subscription_keeps_cupti_until_it_unsubscribes(collector):
    with Job(collector.job_env()) as job:
        job.do(f"init\n{visit('v2', 'keep')}\nwait 800ms\nkernel between\nsync\nguest_stop")
        await_return(collector, job, "after")
        job.finish()
    collector.sync()
    assert set(kernel_counts(collector)) == {"after"}
    assert collector.rows(LOSSES) == [GAP]


def test_a_guest_that_came_first_keeps_cupti(collector):
    job = run(collector.job_env(), "guest_start\ninit\nkernel guests repeat=100\nguest_stop")
    collector.sync()
    assert job.said("guest_saw") == [SAW_ALL]
    assert diagnostics(collector)[0] == "another profiler took CUPTI first"
    assert collector.rows(LOSSES) == [GAP]


@pytest.mark.parametrize("start", ["linked", "dlsym"])
def test_without_coexistence_the_guest_is_refused(collector, start):
    job = run(collector.job_env(WARPLINE_COEXIST="off"), f"init\n{visit(start)}")
    collector.sync()
    assert job.said("guest_subscribed") == ["39"]  # MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
    assert kernel_counts(collector) == {"guests": 100}


@pytest.mark.parametrize(
    "function", ["Subscribe", "ActivityRegisterCallbacks", "GetTimestamp", "ActivityEnable"]
)
def test_a_failed_return_leaves_cupti_to_the_next_guest(collector, function):
    with Job(collector.job_env()) as job:
        job.do(f"init\nguest_start\nfail cupti{function} nth=1\nguest_stop")
        collector.wait_for("SELECT count(*) FROM diagnostics WHERE message LIKE '%has stopped%'")
        job.finish(visit())
    assert job.said("guest_saw")[-1] == SAW_ALL
    assert diagnostics(collector)[0].startswith(f"cupti{function} failed")


def test_whole_graphs_give_way_to_nodes_after_a_visit(collector):
    with Job(collector.job_env(WARPLINE_GRAPHS="whole")) as job:
        job.do("init\nguest_start\ncapture 1\nkernel node\ninstantiate\nguest_stop")
        await_return(collector, job, "probe")
        job.finish("launch 1")
    collector.sync()
    assert kernel_counts(collector)["node"] == 1
    assert "recording graphs by node" in diagnostics(collector)[0]
